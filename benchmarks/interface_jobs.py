"""The rows of `benchmarks.interfaces`: each job, as it is done through each interface."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import httpx

import seenit
from benchmarks.interface_inputs import DETAIL, Inputs
from benchmarks.interface_page import Visitor
from seenit.client.remote import joined
from seenit.media.photos import read_photo
from seenit.vectors.records import DEFAULT_SET
from tests.packing.hosts import hosted

_BUDGET = 4096  # bytes
_SKETCH = [(10, 110), (180, 115), (240, 200)]
_PLACE = "new place"
_UID = "stockholm-r0003"


@dataclass(frozen=True)
class Job:
    """An interface that lacks the job has None."""

    feature: str
    input: str
    call: Callable[[seenit.BaseCollection], object] | None  # returns something true if it worked
    command: Sequence[object] | None
    visit: Callable[[Visitor], float] | None = None
    undo: Callable[[], object] = lambda: None  # follows each run, untimed
    setting: Callable[[], AbstractContextManager[object]] = nullcontext  # holds during the row, untimed


class Jobs:
    """`db` is a copy of the inputs' collection, which `remote` and `http` reach through a server."""

    def __init__(
        self, inputs: Inputs, db: seenit.Collection, remote: seenit.BaseCollection, http: httpx.Client
    ) -> None:
        self._inputs, self._db, self._remote, self._http = inputs, db, remote, http
        self._folder, self._ids = db.database.folder, {item.id for item in db}
        self._items = f"{len(db):,} items"

    def __iter__(self) -> Iterator[Job]:
        for make in (self._adding, self._searching, self._catalogue, self._archives, self._scanner):
            yield from make(self._inputs)
        for make in (self._footage, self._places, self._tracks, self._vectors):
            yield from make(self._inputs)

    def _add(self, feature: str, name: str, path: Path, detail: int | None = None) -> Job:
        command = ["add", self._folder, path, *([f"--detail={detail}"] if detail else [])]
        return Job(
            feature,
            name,
            lambda db: db.add(path, detail=detail).ids,
            command,
            lambda page: page.add(path, detail),
            self._remove_added,
        )

    def _remove_added(self) -> None:
        if not self._db.remove({item.id for item in self._db} - self._ids):
            raise RuntimeError("Nothing was added.")
        self._db.settle(wait=True)

    @contextmanager
    def _holding(self, path: Path, detail: int | None = None) -> Iterator[None]:
        self._db.add(path, detail=detail)
        self._db.settle(wait=True)
        yield
        self._remove_added()

    def _search(self, feature: str, name: str, photo: Path, *flags: str, **options: object) -> Job:
        return Job(
            feature,
            name,
            lambda db: db.search(photo, **options).hits,
            ["search", self._folder, photo, *flags],
            lambda page: page.search(photo),
        )

    def _adding(self, inputs: Inputs) -> Iterator[Job]:
        yield self._add("add a photo", inputs.megapixels, inputs.photo)
        yield self._add("add a folder", f"{inputs.n_files} photos", inputs.folder)
        yield replace(self._add("add a zip", f"{inputs.n_files} photos", inputs.archive), visit=None)
        listing = inputs.listing
        rows = f"{len(listing.read_text().splitlines()) - 1:,} rows with uids"
        yield Job("add a list again", rows, lambda db: db.add(listing).ids, ["add", self._folder, listing])

    def _searching(self, inputs: Inputs) -> Iterator[Job]:
        photo, name = inputs.photo, f"{inputs.megapixels} in {self._items}"
        yield self._search("search", name, photo)
        yield self._search("search, HEIC", name, inputs.heic)
        absent = self._search("search, absent", name, inputs.unknown)
        yield replace(absent, call=lambda db: not db.search(inputs.unknown))
        box = tuple(share * side for share in (0.1, 0.8) for side in read_photo(photo).size)
        boxed = self._search("search a box", name, photo, f"--box={joined(box)}", box=box)
        yield replace(boxed, visit=lambda page: page.box(photo))
        similar = self._search("search by look", name, photo, "--similar", similar=True)
        yield replace(similar, visit=lambda page: page.similar(photo))
        budget = self._search("search in 4 KB", name, photo, f"--budget={_BUDGET}", budget=_BUDGET)
        yield replace(budget, visit=lambda page: page.budget(photo, _BUDGET))
        yield Job(
            "search many",
            f"{inputs.n_queries} photos of 0.3 MP",
            lambda db: sum(map(bool, db.search_many(inputs.queries))),
            ["search", self._folder, inputs.queries],
        )
        yield Job(
            "compare", f"{inputs.megapixels}, retouched", self._compare, ["compare", photo, inputs.edited]
        )

    def _compare(self, db: seenit.BaseCollection) -> object:
        first, second = self._inputs.photo, self._inputs.edited
        if db is self._db:
            return seenit.compare(first, second).hits[0].differences
        files = {"first": first.read_bytes(), "second": second.read_bytes()}
        return self._http.post("/v1/compare", files=files).json()["hits"][0]["differences"]

    def _catalogue(self, inputs: Inputs) -> Iterator[Job]:
        folder, items = self._folder, self._items
        yield Job("list", items, lambda db: db.list(), ["list", folder], Visitor.list)
        by_uid = ["list", folder, "--text", _UID]
        yield Job(
            "find a uid", items, lambda db: db.list(text=_UID), by_uid, lambda page: page.find_item(_UID)
        )
        yield Job("groups", items, lambda db: db.groups(), ["groups", folder], Visitor.groups)
        yield Job(
            "eval without queries",
            items,
            lambda db: db.forecast().summary,
            ["eval", folder],
            Visitor.forecast,
        )
        yield Job(
            "first review",
            f"{inputs.n_scans} scans",
            lambda db: db.scans.review(12),
            ["scans", "review", folder, "--limit=12"],
            Visitor.review,
            self._forget_review,
        )

    def _forget_review(self) -> None:
        with self._db.database.write() as connection:
            connection.execute("UPDATE scans SET alike = NULL, outline = NULL")
        for db in (self._db, self._remote):
            db.scans.remove(10**9)  # which is no scan, but makes it forget the photos that it has described

    def _archives(self, inputs: Inputs) -> Iterator[Job]:
        pages, large = f"{inputs.n_pages} pages", f"{inputs.megapixels}, parts of {DETAIL} px"
        yield self._add("add a PDF", pages, inputs.document)
        by_page = self._search("search for a page", pages, inputs.page_photo)
        yield replace(by_page, setting=lambda: self._holding(inputs.document))
        yield self._add("add with detail", large, inputs.large, DETAIL)
        by_detail = self._search("search for a detail", large, inputs.detail)
        yield replace(by_detail, setting=lambda: self._holding(inputs.large, DETAIL))

    def _scanner(self, inputs: Inputs) -> Iterator[Job]:
        site, photo, hosts = self._folder.with_name("site"), min(inputs.queries.iterdir()), []

        @contextmanager
        def packed() -> Iterator[None]:
            self._db.pack(site)
            with hosted(site) as host:
                hosts.append(host.url)
                yield

        def from_pack(opened: bool) -> Callable[[Visitor], float]:
            return lambda page: page.scan(f"{hosts[-1]}/seenit.js", f"{hosts[-1]}/", photo, opened)

        command = ["pack", self._folder, site]
        yield Job("pack", self._items, lambda db: db.pack(site), command, undo=lambda: shutil.rmtree(site))
        yield Job("scanner: open a pack, and scan", self._items, None, None, from_pack(False), setting=packed)
        yield Job("scanner: scan again", self._items, None, None, from_pack(True), setting=packed)

    def _footage(self, inputs: Inputs) -> Iterator[Job]:
        folder, stored = self._folder, f"{inputs.stored_s + inputs.watched_s:g} s"
        yield self._add("add a video", f"{inputs.clip_s:g} s", inputs.absent_clip)
        by_photo = self._search("search videos", f"a cover in {stored}", inputs.cover)
        yield replace(by_photo, visit=lambda page: page.find_in_video(inputs.cover))
        name = f"{inputs.clip_s:g} s in {stored}"
        yield replace(
            self._search("find a clip", name, inputs.clip), visit=lambda page: page.find_clip(inputs.clip)
        )
        yield replace(
            self._search("find a clip, absent", name, inputs.absent_clip),
            call=lambda db: not db.search(inputs.absent_clip),
            visit=lambda page: page.find_clip(inputs.absent_clip),
        )
        report = ["appearances", folder]
        yield Job(
            "appearances",
            f"{self._items} in {stored}",
            lambda db: db.appearances(),
            report,
            Visitor.appearances,
        )
        yield Job(
            "watch",
            f"{inputs.watched_s:g} s",
            lambda db: [seen for seen in db.watch(inputs.watched) if seen.hits],
            ["watch", folder, inputs.watched],
        )

    def _places(self, inputs: Inputs) -> Iterator[Job]:
        folder, photo, near = self._folder, inputs.photo, inputs.position
        photos = f"{self._db.info().positioned} photos"
        name, build = f"{inputs.megapixels} in {photos}", ["landmarks", "build", folder, "--afresh"]
        yield Job("landmarks build", photos, lambda db: db.landmarks.build(afresh=True), build)
        yield Job(
            "landmarks search",
            name,
            lambda db: db.landmarks.search(photo, near=near).hits,
            ["landmarks", "search", folder, photo, f"--near={joined(near)}"],
            lambda page: page.find_landmark(photo, near),
        )
        yield Job(
            "places learn",
            name,
            lambda db: db.places.learn(photo, place=_PLACE),
            ["places", "learn", folder, photo, "--place", _PLACE],
            lambda page: page.learn_place(photo, _PLACE),
            lambda: self._db.places.remove(_PLACE),
        )
        locate = ["places", "locate", folder, photo]
        yield Job(
            "places locate",
            name,
            lambda db: db.places.locate(photo).place,
            locate,
            lambda page: page.locate(photo),
        )

    def _add_tracks(self, feature: str, name: str, file: Path) -> Job:
        journeys = {"independent": True} if file.suffix == ".csv" else {}
        return Job(
            feature,
            name,
            lambda db: db.tracks.add(file, **journeys),
            ["tracks", "add", self._folder, file, *(f"--{flag}" for flag in journeys)],
            lambda page: page.add_tracks(file),
            lambda: self._db.tracks.remove(file.name),
        )

    def _tracks(self, inputs: Inputs) -> Iterator[Job]:
        name, query = f"{inputs.n_tracks:,} tracks", seenit.TrackQuery.sketch(_SKETCH)
        yield self._add_tracks("tracks add", name, inputs.tracks(down=50))
        yield self._add_tracks("tracks from video", f"{inputs.clip_s:g} s", inputs.clip)
        sketch = ["--sketch", " ".join(map(joined, _SKETCH)), "--max-distance", 50]
        yield Job(
            "tracks search",
            name,
            lambda db: db.tracks.search(query, max_distance=50).hits,
            ["tracks", "search", self._folder, *sketch],
            Visitor.sketch,
        )

    def _vectors(self, inputs: Inputs) -> Iterator[Job]:
        name, file, queries = (
            f"{inputs.n_vectors:,} × 128",
            inputs.vectors(inputs.n_vectors),
            inputs.vectors(100),
        )

        @contextmanager
        def stored() -> Iterator[None]:
            self._db.vectors.add(file)
            yield
            self._db.vectors.drop(DEFAULT_SET)

        yield Job(
            "vectors add",
            name,
            lambda db: db.vectors.add(file).added,
            ["vectors", "add", self._folder, file],
            lambda page: page.add_vectors(file),
            lambda: self._db.vectors.drop(DEFAULT_SET),
        )
        yield Job(
            "vectors search",
            f"100 in {name}",
            lambda db: db.vectors.search(queries),
            ["vectors", "search", self._folder, queries],
            lambda page: page.search_vectors(queries),
            setting=stored,
        )
