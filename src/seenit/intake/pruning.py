"""Removing the items whose files are gone, without mistaking an absent disk for deleted files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from seenit.errors import InputError
from seenit.media.files import path_of, source_of
from seenit.records import Outcome

if TYPE_CHECKING:
    from seenit.api import BaseCollection

_REMOVED_AT_ONCE = 500


def prune(
    collection: "BaseCollection", places: Mapping[Path, range], outcomes: Sequence[Outcome]
) -> Iterator[tuple[Outcome, ...]]:
    """Prune the folders and lists whose files have just had these `outcomes`. Yield each batch removed."""
    held = {outcome.id for outcome in outcomes}
    roots = [root for place, rows in places.items() for root in _roots(place, [outcomes[i] for i in rows])]
    prefixes = tuple(root.rstrip(os.sep) + os.sep for root in roots)
    missing: dict[Path, list[int]] = {}  # by the nearest folder that is still there
    for item in collection.items(text=roots[0] if len(roots) == 1 else None):
        if (
            item.id not in held
            and (item.source or "").startswith(prefixes)
            and (left := _left_of(item.source))
        ):
            missing.setdefault(left, []).append(item.id)
    empty = [folder for folder in missing if folder.is_dir() and not any(folder.iterdir())]
    if empty:
        yield tuple(_spared(folder, len(missing.pop(folder))) for folder in empty)
    gone = sorted(chain.from_iterable(missing.values()))
    for start in range(0, len(gone), _REMOVED_AT_ONCE):
        still_there = collection.lookup(ids=gone[start : start + _REMOVED_AT_ONCE])
        yield tuple(Outcome.of("pruned", item) for item in collection.remove(*still_there))


def is_gone(source: str | None) -> bool:
    """Tell whether a file is known not to exist. Behind a broken link or a locked folder, it may."""
    return _left_of(source) is not None


def _left_of(source: str | None) -> Path | None:
    """Return the part of a file's path that still exists, if the file is known not to."""
    if source is None or not (path := path_of(source)).is_absolute():
        return None
    for nearest in (path, *path.parents):
        try:
            nearest.lstat()
            return nearest if nearest is not path and nearest.exists() else None
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError):
            return None
    return None  # not even its drive is there


def _spared(folder: Path, n_items: int) -> Outcome:
    cause = (
        f"{source_of(folder)} is empty, as if its disk were not mounted, so its items ({n_items:,}) were "
        "kept: delete the folder if they should be pruned."
    )
    return Outcome("skipped", source_of(folder), cause=cause)


def _roots(place: Path, outcomes: Sequence[Outcome]) -> list[str]:
    """Return the folders that a named folder or list speaks for."""
    folders = {str(Path(outcome.source).parent) for outcome in outcomes if outcome.id and outcome.source}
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
