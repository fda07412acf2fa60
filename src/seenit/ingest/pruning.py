"""Removing the pictures whose files are gone, without mistaking an absent disk for deleted files."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from seenit.errors import InputError
from seenit.ingest.destination import Destination, pictures_in
from seenit.ingest.disks import Disks, left_of, mount_point
from seenit.media.files import source_of
from seenit.records.items import Item, Outcome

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
    collection: Destination, disks: Disks, places: Mapping[Path, range], outcomes: Sequence[Outcome]
) -> Iterator[tuple[Outcome, ...]]:
    """Prune the folders and lists whose files have just had these `outcomes`. Yield each batch removed."""
    held, prefix = {outcome.picture for outcome in outcomes}, collection.source_prefix
    roots = [
        prefix + root
        for place, rows in places.items()
        for root in _roots(place, [outcomes[row] for row in rows], prefix)
    ]
    inside = tuple(root.rstrip(os.sep) + os.sep for root in roots)
    missing: dict[Path, list[Item]] = {}  # by the nearest folder that is still there
    unmounted: Counter[Path] = Counter()
    for item in pictures_in(
        collection.items(text=inside[0].removeprefix(prefix) if len(roots) == 1 else None)
    ):
        if (
            item.picture not in held
            and (item.source or "").startswith(inside)
            and (left := left_of(item, prefix))
        ):
            if not disks.has(item):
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
    gone = sorted(chain.from_iterable(missing.values()), key=lambda item: item.shown.id)
    for start in range(0, len(gone), _REMOVED_AT_ONCE):
        some = gone[start : start + _REMOVED_AT_ONCE]
        still_there = {
            item.picture for item in pictures_in(collection.lookup(ids=[each.id for each in some]))
        }
        removed = collection.remove_pictures([item.shown.id for item in some if item.picture in still_there])
        yield tuple(Outcome.of("pruned", item) for item in removed)


def _spared(folder: Path, n_items: int, cause: str, prefix: str) -> Outcome:
    return Outcome("skipped", prefix + source_of(folder), cause=cause.format(source_of(folder), n_items))


def _roots(place: Path, outcomes: Sequence[Outcome], prefix: str) -> list[str]:
    """Return the folders that a named folder or list speaks for."""
    sources = (outcome.source for outcome in outcomes if outcome.id and outcome.source)
    folders = {str(Path(source.removeprefix(prefix)).parent) for source in sources}
    if not folders:
        raise InputError(
            f"{place} gives no photo at all, as if its disk were not mounted, so nothing was pruned: "
            "use `remove` if its items should really go."
        )
    if place.is_dir():
        return [source_of(place)]
    own_folder = Path(source_of(place)).parent
    if all(Path(folder).is_relative_to(own_folder) for folder in folders):
        return [os.path.commonpath(list(folders))]
    return list(folders)
