"""Naming the pictures that `ingest` gathered for `learn`, and telling routes from sets of places."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np

from seenit.errors import InputError, LimitError
from seenit.ingest.sources import gather
from seenit.jit.arrays import F32, U8
from seenit.media.entries import Entry, labelled
from seenit.media.files import path_of, printable, source_of, stamp_of
from seenit.media.listing import is_list, is_video
from seenit.media.locating import as_written
from seenit.media.photos import read_photo
from seenit.media.pixels import reduce
from seenit.media.virtual import AnyPath, is_lasting
from seenit.places.records import MAX_PICTURES, Copy, Example, Place
from seenit.records.items import Outcome, Upload

_SHORTEST_WALK = 24  # a folder with fewer pictures is taken for one place, not a route
_NEW_VIEW = 0.9  # a video's frame is learned once it correlates less than this with the last one learned


class Gathering:
    """The work of one `learn`. Lists are read at once, so that a bad row fails before anything is stored."""

    def __init__(
        self, sources: Any, place: str | None, route: bool | None, known: Sequence[Place], prefix: str
    ) -> None:
        self._place, self._route, self._prefix = place, route, prefix
        gathered = gather(sources, Upload(None, label=place), None, prefix)
        self._entries, self._origins = [*gathered.entries, *(gathered.later or ())], gathered.origins
        self._alone = [len(rows) for _, rows in self._origins] == [len(self._entries)]
        self.skipped = [each.cause or "" for each in self._entries if isinstance(each, Outcome)]
        self._name_all(known)
        if len(self._pictures) > MAX_PICTURES:
            raise LimitError(
                f"These are {len(self._pictures):,} pictures, and the limit is {MAX_PICTURES:,}."
            )
        self.sources = [example.source for example in self._pictures if example.source]
        self.size = None if self._videos else len(self._pictures)
        routes = [example.route for example in self._pictures if example.route]
        routes += [prefix + source_of(video.path) for video in self._videos if route is not False]
        self.routes = tuple(dict.fromkeys(routes))

    def examples(self, stamps: dict[str, str]) -> Iterator[Example]:
        """Yield every picture; without its photo if the stamp that the collection has is still right."""
        for example in self._pictures:
            unchanged = example.stamp is not None and stamps.get(example.source or "") == example.stamp
            yield replace(example, photo=None) if unchanged else example
        for video in self._videos:
            try:
                yield from self._frames(video)
            except InputError as error:
                self.skipped.append(str(error))

    def has_moved(self, copy: Copy, example: Example) -> bool:
        """Tell whether the file of a learned picture has become that of `example`."""
        old, new = (path_of(each.removeprefix(self._prefix)) for each in (copy.source, example.source or ""))
        if not (copy.source.startswith(self._prefix) and old.is_absolute()):
            return False  # it is another machine's, or only a name
        try:  # where letter case does not count, the old spelling still opens it
            return old.samefile(new) and str(old).casefold() == str(new).casefold()
        except FileNotFoundError:
            return new.exists()
        except OSError:  # such as that of a path into an archive
            return False

    def named_again(self, known: Sequence[Place]) -> list[Example]:
        """Return the moved frames of routes, whose short names were taken until the old copies went."""
        if not self.routes:
            return []
        before = {example.source: example for example in self._pictures if example.source and example.route}
        self._name_all(known)
        return [
            replace(old, photo=None, place=new.place)
            for new in self._pictures
            if (old := before.get(new.source or "")) and old.route == new.route and old.place != new.place
        ]

    def _name_all(self, known: Sequence[Place]) -> None:
        self._known = known
        self._pictures: list[Example] = []
        self._videos: list[Entry] = []
        done = 0
        for path, rows in self._origins:
            self._name_loose(self._entries[done : rows.start])
            kind, done = "list" if is_list(path) else "folder", rows.stop
            self._pictures += self._listed(self._entries[rows.start : done], kind, path)
        self._name_loose(self._entries[done:])

    def _name_loose(self, entries: Sequence[Upload | Outcome]) -> None:
        """Name what was given outside any folder or list. Each run of files or of pixels may be a route."""
        for in_memory, group in itertools.groupby(entries, lambda entry: entry.source is None):
            run = list(group)
            if in_memory:
                self._pictures += self._unnamed([each.photo for each in run if isinstance(each, Upload)])
            else:
                first = as_written((run[0].source or "").removeprefix(self._prefix))
                self._pictures += self._listed(run, "file", first)

    def _unnamed(self, photos: list[Any]) -> list[Example]:
        """Return pictures that are in memory. As a route, they are named after their content."""
        if self._route:
            route = f"route-{_fingerprint(photos)}"
            return [
                Example(photo, self._place or f"{route}@{step}", route=route, step=step)
                for step, photo in enumerate(photos)
            ]
        if self._place is None:
            raise InputError("A picture that is not a file needs the name of its `place`, or `route=True`.")
        return [Example(photo, self._place) for photo in photos]

    def _listed(self, found: Sequence[Upload | Outcome], kind: str, top: AnyPath) -> list[Example]:
        """Return the pictures of the folder or list `top`, or of a run of files that starts with it."""
        entries: list[Entry] = []
        for upload in found:
            if isinstance(upload, Upload):
                entry = Entry(cast(AnyPath, upload.photo), upload.label or None, upload.position)
                entry = labelled(entry, "folder" if kind == "folder" else None)
                (self._videos if is_video(entry.path) else entries).append(entry)
        flat = kind == "folder" and all(
            _folder_of(entry.path) == source_of(top).rstrip("/") for entry in entries
        )
        on_route = self._is_route(entries, kind, flat) if self._route is None else self._route
        if on_route and flat and not self._place and self._alone:
            entries = [replace(entry, label=None) for entry in entries]
        route = self._prefix + source_of(top) if on_route else None
        return [
            Example(
                entry.path,
                printable(name),
                self._prefix + source_of(entry.path) if is_lasting(entry.path) else None,
                None,
                stamp_of(entry.path),
                route,
                step * on_route,
                entry.position,
            )
            for step, (entry, name) in enumerate(zip(entries, self._names(entries, route), strict=True))
        ]

    def _is_route(self, entries: list[Entry], kind: str, flat: bool) -> bool:
        if kind == "folder":
            only_routes = all(place.route for place in self._known)
            return flat and self._alone and only_routes and not self._place and looks_like_a_walk(entries)
        distinct = len({entry.label or entry.path for entry in entries}) == len(entries) > 2
        return distinct or looks_like_a_walk(entries)

    def _names(self, entries: list[Entry], route: str | None) -> list[str]:
        """Name pictures by label or else by file, with its folder where a name alone would be another's."""
        files = [entry.path.name for entry in entries if not entry.label]
        others = {place.name for place in self._known if place.route not in (None, route)}
        others |= {example.place for example in self._pictures}
        short = len(set(files)) == len(files) and others.isdisjoint(files)
        paths = [Path(source_of(entry.path)) for entry in entries]
        return [
            entry.label or (path.name if short else f"{path.parent.name}/{path.name}")
            for entry, path in zip(entries, paths, strict=True)
        ]

    def _frames(self, entry: Entry) -> Iterator[Example]:
        from seenit.media.video import Video

        source, stamp, last = self._prefix + source_of(entry.path), stamp_of(entry.path), None
        route = None if self._route is False else source
        with Video(entry.path) as video:
            for step, frame in enumerate(video.frames()):
                proxy = _tiny_image(frame.photo(max_side=64).grey)
                if proxy.any() and (last is None or proxy @ last < _NEW_VIEW):
                    last, time_s = proxy, round(frame.time_s, 3)
                    name = printable(entry.label or f"{entry.path.name}@{time_s:.2f}s")
                    yield Example(frame.photo().rgb, name, source, time_s, stamp, route, step)
            self.skipped += [video.damage] if video.damage else []


def _folder_of(path: AnyPath) -> str:
    return source_of(path.parent).rstrip("/")


def _fingerprint(photos: Sequence[Any]) -> str:
    digest = hashlib.sha256()
    for photo in photos:
        with suppress(InputError):  # it is reported when it is learned
            digest.update(read_photo(photo, 64).grey.tobytes())
    return digest.hexdigest()[:8]


def looks_like_a_walk(entries: Sequence[Entry]) -> bool:
    """Tell whether a picture tends to look more like the next than like any from elsewhere in the series."""
    if len(entries) < _SHORTEST_WALK:
        return False
    # Pictures of one place are alike in any list, so look where the label changes, if it often does.
    changes = [at for at, (one, other) in enumerate(itertools.pairwise(entries)) if one.label != other.label]
    firsts = changes if len(changes) >= _SHORTEST_WALK else range(len(entries) - 1)
    pairs = []
    for first in firsts[:: max(3, len(firsts) // 24)]:
        try:
            pairs.append(
                [reduce(read_photo(each.path, 64).grey, (32, 24)) for each in entries[first : first + 2]]
            )
        except InputError:
            continue  # it is reported when it is learned
    if len(pairs) < _SHORTEST_WALK // 4:
        return False
    likeness = [
        [cv2.matchTemplate(after, before[3:-3, 6:-6], cv2.TM_CCOEFF_NORMED).max() for _, after in pairs]
        for before, _ in pairs
    ]
    return bool(np.mean(np.argmax(likeness, axis=1) == np.arange(len(pairs))) >= 0.5)


def _tiny_image(grey: U8) -> F32:
    """Return a thumbnail whose dot products are normalised cross-correlations, or zeros if it is blank."""
    tiny = reduce(grey, (24, 18)).ravel().astype(np.float32)
    tiny -= tiny.mean()
    return tiny / np.linalg.norm(tiny) if tiny.std() > 1 else 0 * tiny
