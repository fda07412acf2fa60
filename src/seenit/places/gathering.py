"""Turning what a user gives to `learn` into named pictures, and telling routes from sets of places."""

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from seenit.errors import InputError, LimitError
from seenit.jit.arrays import F32, U8
from seenit.media.files import path_of, printable, source_of, stamp_of
from seenit.media.listing import Entry, expand, is_list, is_video
from seenit.media.photos import read_photo
from seenit.media.pixels import reduce
from seenit.places.records import MAX_PICTURES, Copy, Example, Place

_SHORTEST_WALK = 24  # pictures; of fewer, a folder is taken for one place
_NEW_VIEW = 0.9  # a video's frame is learned once it correlates less than this with the last one learned


class Gathering:
    """The work of one `learn`. Lists are read at once, so that a bad row fails before anything is stored."""

    def __init__(
        self, sources: Any, place: str | None, route: bool | None, known: Sequence[Place], prefix: str
    ) -> None:
        several = isinstance(sources, Iterable) and not isinstance(
            sources, str | bytes | bytearray | memoryview | np.ndarray
        )
        given = list(sources) if several else [sources]
        self.skipped: list[str] = []
        self._place, self._route, self._known, self._prefix = place, route, known, prefix
        self._given, self._alone = given, len(given) == 1
        self._pictures: list[Example] = []
        self._videos: list[Entry] = []
        for kind, run in itertools.groupby(given, _kind):
            if kind == "pixels":
                self._pictures += self._unnamed(list(run))
            else:
                for paths in [list(run)] if kind == "file" else ([each] for each in run):
                    self._pictures += self._listed([Path(path) for path in paths], kind)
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
        except (FileNotFoundError, NotADirectoryError):
            return new.exists()
        except OSError:
            return False

    def named_again(self, known: Sequence[Place]) -> list[Example]:
        """Return the files on routes that got long names because their old selves had the short ones."""
        if not self.routes:
            return []
        again = Gathering(self._given, self._place, self._route, known, self._prefix)._pictures
        before = {example.source: example for example in self._pictures if example.source and example.route}
        return [
            replace(old, photo=None, place=new.place)
            for new in again
            if (old := before.get(new.source or "")) and old.route == new.route and old.place != new.place
        ]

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

    def _listed(self, paths: list[Path], kind: str) -> list[Example]:
        """Return the pictures of one folder, one list, or files that were named one after another."""
        entries: list[Entry] = []
        for found in expand(paths, "folder" if kind == "folder" and not self._place else None):
            if not isinstance(found, Entry):
                self.skipped.append(printable(found.cause))
                continue
            entry = replace(found, label=found.label or self._place)
            (self._videos if is_video(entry.path) else entries).append(entry)
        flat = kind == "folder" and all(entry.path.parent == paths[0] for entry in entries)
        on_route = self._is_route(entries, kind, flat) if self._route is None else self._route
        if on_route and flat and not self._place and self._alone:
            entries = [replace(entry, label=None) for entry in entries]
        route = self._prefix + source_of(paths[0]) if on_route else None
        return [
            Example(
                entry.path,
                printable(name),
                self._prefix + source_of(entry.path),
                None,
                stamp_of(entry.path),
                route,
                step * on_route,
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
                proxy = _proxy(frame.photo(max_side=64).grey)
                if proxy.any() and (last is None or proxy @ last < _NEW_VIEW):
                    last, time_s = proxy, round(frame.time_s, 3)
                    name = printable(entry.label or f"{entry.path.name}@{time_s:.2f}s")
                    yield Example(frame.photo().rgb, name, source, time_s, stamp, route, step)
            self.skipped += [video.damage] if video.damage else []


def _fingerprint(photos: Sequence[Any]) -> str:
    digest = hashlib.sha256()
    for photo in photos:
        with suppress(InputError):  # it is reported when it is learned
            digest.update(read_photo(photo, 64).grey.tobytes())
    return digest.hexdigest()[:8]


def _kind(source: Any) -> str:
    if source is None:  # an `Example` would take it for a picture that is there already
        raise InputError("A picture to learn is None.")
    if not isinstance(source, str | os.PathLike):
        return "pixels"
    if source == "":  # Path would take it for the current folder
        raise InputError("A path to learn is empty.")
    return "folder" if os.path.isdir(source) else "list" if is_list(Path(source)) else "file"  # noqa: PTH112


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


def _proxy(grey: U8) -> F32:
    """Return a tiny picture with zero mean and unit length, or zeros if it is blank."""
    tiny = reduce(grey, (24, 18)).ravel().astype(np.float32)
    tiny -= tiny.mean()
    return tiny / np.linalg.norm(tiny) if tiny.std() > 1 else 0 * tiny
