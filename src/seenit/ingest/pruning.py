"""Removing the pictures whose files are gone, without mistaking an absent disk for deleted files."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from seenit.errors import InputError
from seenit.ingest.destination import Destination, pictures_in
from seenit.ingest.disks import Disks, left_of, mount_point
from seenit.media.files import is_url, source_of
from seenit.media.virtual import AnyPath, VirtualPath
from seenit.records.items import Item, Outcome, is_upload_name

_REMOVED_AT_ONCE = 500
_UNMOUNTED = "{} is not mounted, so its items ({:,}) were kept: use `remove` if the disk has gone for good."
_ANOTHER = (
    "{} seems to hold another disk now, so the items of the one before ({:,}) were kept: "
    "use `remove` if that has gone for good."
)
_EMPTY = (
    "{} is empty, as if its disk were not mounted, so its items ({:,}) were kept: "
    "delete the folder if they should be pruned."
)


def prune(
    collection: Destination, disks: Disks, places: Mapping[AnyPath, range], outcomes: Sequence[Outcome]
) -> Iterator[tuple[Outcome, ...]]:
    """Prune the folders and lists whose files have just had these `outcomes`. Yield each batch removed."""
    held, prefix = {outcome.picture for outcome in outcomes}, collection.source_prefix
    roots = [
        root if is_url(root) else prefix + root
        for place, rows in places.items()
        for root in _roots(place, [outcomes[row] for row in rows], prefix)
    ]
    # Within an archive or a URL, names are parted by "/" on any system.
    inside = tuple(dict.fromkeys(root.rstrip(mark) + mark for root in roots for mark in (os.sep, "/")))
    missing: dict[Path, list[Item]] = {}  # by the nearest folder that is still there
    unmounted: Counter[Path] = Counter()
    elsewhere: list[Item] = []  # gone from an archive or a host
    for item in pictures_in(
        collection.items(text=inside[0].removeprefix(prefix) if len(inside) == 1 else None)
    ):
        if item.picture in held or not (item.source or "").startswith(inside) or not disks.lacks(item):
            continue
        if (left := left_of(item, prefix)) is None:
            elsewhere += [item] * disks.has(item)
        elif not disks.has(item):
            unmounted[mount_point(item) or left] += 1
        else:
            missing.setdefault(left, []).append(item)
    empty = [folder for folder in missing if folder.is_dir() and not any(folder.iterdir())]
    spared = [
        _spared(disk, n_items, _ANOTHER if os.path.ismount(disk) else _UNMOUNTED, prefix)
        for disk, n_items in unmounted.items()
    ]
    spared += [_spared(folder, len(missing.pop(folder)), _EMPTY, prefix) for folder in empty]
    if spared:
        yield tuple(spared)
    gone = sorted(chain(elsewhere, *missing.values()), key=lambda item: item.shown.id)
    for start in range(0, len(gone), _REMOVED_AT_ONCE):
        some = gone[start : start + _REMOVED_AT_ONCE]
        still_there = {
            item.picture for item in pictures_in(collection.lookup(ids=[each.id for each in some]))
        }
        removed = collection.remove_pictures([item.shown.id for item in some if item.picture in still_there])
        yield tuple(Outcome.of("pruned", item) for item in removed)


def _spared(folder: Path, n_items: int, cause: str, prefix: str) -> Outcome:
    return Outcome("skipped", prefix + source_of(folder), cause=cause.format(source_of(folder), n_items))


def _roots(place: AnyPath, outcomes: Sequence[Outcome], prefix: str) -> list[str]:
    """Return the folders that a named folder or list speaks for."""
    sources = [each.source.removeprefix(prefix) for each in outcomes if each.id and each.source]
    if not sources:
        raise InputError(
            f"{place} gives no photo at all, as if its disk were not mounted, so nothing was pruned: "
            "use `remove` if its items should really go."
        )
    if isinstance(place, VirtualPath) and not place.store.is_lasting and place.is_dir():
        raise InputError(f"{place} has no path by which its earlier files are known, so nothing was pruned.")
    if place.is_dir():
        return [source_of(place)]
    folders = {os.path.dirname(each) for each in sources if not is_upload_name(each)}  # noqa: PTH120 (for URLs)
    own_folder = os.path.dirname(source_of(place))  # noqa: PTH120
    if not (folders and own_folder and all(Path(each).is_relative_to(own_folder) for each in folders)):
        return list(folders)
    if is_url(own_folder):
        scheme, below = own_folder.partition("://")[0], [each.partition("://")[2] for each in folders]
        return [f"{scheme}://{posixpath.commonpath(below)}"]
    return [os.path.commonpath(list(folders))]
