"""The rows of `benchmarks.interfaces`: each job, as it is done through each interface."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import seenit
from benchmarks.interface_inputs import MANY, Inputs
from benchmarks.interface_page import Visitor
from seenit.client.remote import joined
from seenit.media.photos import read_photo
from seenit.vectors.records import DEFAULT_SET

_BUDGET = 2048  # bytes
_SKETCH = [(10, 110), (180, 115), (240, 200)]
_PLACE = "new place"


@dataclass(frozen=True)
class Job:
    feature: str
    input: str
    call: Callable[[seenit.BaseCollection], object]  # returns something true if it worked
    command: Sequence[object]
    visit: Callable[[Visitor], float] | None = None
    undo: Callable[[], object] = lambda: None  # follows each run, untimed


def usual_jobs(inputs: Inputs, db: seenit.Collection) -> Iterator[Job]:
    jpegs = [(name, photo) for name, photo in inputs.photos.items() if photo.suffix == ".jpg"]
    for make in (_add, _search, _box):
        yield from (make(db, *each) for each in inputs.photos.items())
    for make in (_similar, _budget):
        yield from (make(db, *each) for each in jpegs)
    yield _list(db, f"{len(db)} items")
    yield from (replace(_add(db, name, clip), feature="video add") for name, clip in inputs.clips.items())
    yield from _video_searches(db, inputs)
    yield from (_watch(db, name, clip) for name, clip in inputs.clips.items())
    yield _build(db)
    yield from (_landmark(db, *each, inputs.position) for each in jpegs)
    yield _learn(db, *jpegs[0])
    yield from (_locate(db, *each) for each in jpegs)
    yield from (_add_tracks(db, name, file) for name, file in inputs.tracks.items())
    yield _sketch(db, next(iter(inputs.tracks)))
    for name, file in inputs.vectors.items():
        yield from _vectors(db, name, file, inputs.vector_queries)


def tiny_jobs(inputs: Inputs, db: seenit.Collection) -> Iterator[Job]:
    """The page gets only the smaller folder, to keep the run short."""
    yield replace(_add(db, f"{MANY:,} tiny files", inputs.tiny), visit=None)
    yield _add(db, f"{MANY // 10:,} tiny files", inputs.fewer_tiny)


def worn_jobs(inputs: Inputs, db: seenit.Collection) -> Iterator[Job]:
    name, photo = f"after {MANY:,} adds and removes", next(iter(inputs.photos.values()))
    yield from (make(db, name, photo) for make in (_add, _search, _similar))
    yield _list(db, name)
    yield _sketch(db, next(reversed(inputs.tracks)))


def _add(db: seenit.Collection, name: str, path: Path) -> Job:
    before = {item.id for item in db}

    def undo() -> None:
        if not db.remove({item.id for item in db} - before):
            raise RuntimeError(f"Nothing of {path} was added.")
        db.settle(wait=True)

    command = ["add", db.database.folder, path]
    return Job("add", name, lambda db: db.add(path).ids, command, lambda page: page.add(path), undo)


def _search(db: seenit.Collection, name: str, photo: Path | str, **options: object) -> Job:
    command = ["search", db.database.folder, photo]
    return Job(
        "search", name, lambda db: db.search(photo, **options).hits, command, lambda page: page.search(photo)
    )


def _varied(job: Job, feature: str, flag: str, visit: Callable[[Visitor], float]) -> Job:
    return replace(job, feature=feature, command=[*job.command, flag], visit=visit)


def _box(db: seenit.Collection, name: str, photo: Path) -> Job:
    box = tuple(share * side for share in (0.1, 0.8) for side in read_photo(photo).size)
    return _varied(
        _search(db, name, photo, box=box), "box", f"--box={joined(box)}", lambda page: page.box(photo)
    )


def _similar(db: seenit.Collection, name: str, photo: Path) -> Job:
    return _varied(
        _search(db, name, photo, similar=True), "similar", "--similar", lambda page: page.similar(photo)
    )


def _budget(db: seenit.Collection, name: str, photo: Path) -> Job:
    job = _search(db, name, photo, budget=_BUDGET)
    return _varied(job, "budget", f"--budget={_BUDGET}", lambda page: page.budget(photo, _BUDGET))


def _list(db: seenit.Collection, name: str) -> Job:
    return Job("list", name, lambda db: db.list(), ["list", db.database.folder], Visitor.list)


def _video_searches(db: seenit.Collection, inputs: Inputs) -> Iterator[Job]:
    by_photo = _search(db, "a book's cover", inputs.cover)
    yield replace(by_photo, feature="video search", visit=lambda page: page.find_in_video(inputs.cover))
    name, clip = next(reversed(inputs.clips.items()))
    yield replace(_search(db, f"a frame of {name}", f"{clip}@2"), feature="video search", visit=None)


def _watch(db: seenit.Collection, name: str, clip: Path) -> Job:
    command = ["watch", db.database.folder, clip]
    return Job("watch", name, lambda db: [seen for seen in db.watch(clip) if seen.hits], command)


def _build(db: seenit.Collection) -> Job:
    command = ["landmarks", "build", db.database.folder, "--afresh"]
    name = f"{db.info().positioned} photos"
    return Job("landmarks build", name, lambda db: db.landmarks.build(afresh=True), command)


def _landmark(db: seenit.Collection, name: str, photo: Path, near: tuple[float, float]) -> Job:
    return Job(
        "landmarks search",
        name,
        lambda db: db.landmarks.search(photo, near=near).hits,
        ["landmarks", "search", db.database.folder, photo, f"--near={joined(near)}"],
        lambda page: page.find_landmark(photo, near),
    )


def _learn(db: seenit.Collection, name: str, photo: Path) -> Job:
    return Job(
        "places learn",
        name,
        lambda db: db.places.learn(photo, place=_PLACE),
        ["places", "learn", db.database.folder, photo, "--place", _PLACE],
        lambda page: page.learn_place(photo, _PLACE),
        lambda: db.places.remove(_PLACE),
    )


def _locate(db: seenit.Collection, name: str, photo: Path) -> Job:
    command = ["places", "locate", db.database.folder, photo]
    return Job(
        "places locate",
        name,
        lambda db: db.places.locate(photo).place,
        command,
        lambda page: page.locate(photo),
    )


def _add_tracks(db: seenit.Collection, name: str, file: Path) -> Job:
    copy = Path(shutil.copyfile(file, db.database.folder.with_name("added.csv")))  # or it would replace
    return Job(
        "tracks add",
        name,
        lambda db: db.tracks.add(copy, independent=True),
        ["tracks", "add", db.database.folder, copy, "--independent"],
        lambda page: page.add_tracks(copy),
        lambda: db.tracks.remove(copy.name),
    )


def _sketch(db: seenit.Collection, name: str) -> Job:
    command = [
        "tracks",
        "search",
        db.database.folder,
        "--sketch",
        " ".join(map(joined, _SKETCH)),
        "--max-distance",
        50,
    ]
    query = seenit.TrackQuery.sketch(_SKETCH)
    return Job(
        "tracks search",
        name,
        lambda db: db.tracks.search(query, max_distance=50).hits,
        command,
        Visitor.sketch,
    )


def _vectors(db: seenit.Collection, name: str, file: Path, queries: Path) -> Iterator[Job]:
    folder = db.database.folder
    yield Job(
        "vectors add",
        name,
        lambda db: db.vectors.add(file).added,
        ["vectors", "add", folder, file],
        lambda page: page.add_vectors(file),
        lambda: db.vectors.drop(DEFAULT_SET),
    )
    db.vectors.add(file)
    yield Job(
        "vectors search",
        f"100 in {name}",
        lambda db: db.vectors.search(queries),
        ["vectors", "search", folder, queries],
        lambda page: page.search_vectors(queries),
    )
    db.vectors.drop(DEFAULT_SET)
