"""From pictures that belong together to items that do. An item may have several pictures, or many pages."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple, get_args

import numpy as np

from seenit.groups.clustering import Things, Versions
from seenit.groups.storage import Inventory
from seenit.records.groups import ItemGroup, Relation

_RELATIONS: tuple[Relation, ...] = get_args(Relation)
_EDITED, _SAME_THING = 2, 3
_COMMON = 64  # items that one picture is looked for in: more that share it and differ share a template


class _Classes(NamedTuple):
    """For each relation, a number that two pictures share if they stand in it or a closer one."""

    identical: int
    resaved: int
    edited: int
    thing: int


class _GroupedItem(NamedTuple):
    """An item, and what it holds."""

    rank: tuple[float, ...]  # the better is the greater
    id: int
    pictures: list[_Classes]
    is_document: bool


def item_groups(inventory: Inventory, versions: Versions, things: Things) -> list[ItemGroup]:
    """Let each item follow the best one that holds most of its pictures. Return the largest groups first."""
    leaders: dict[int, list[_GroupedItem]] = defaultdict(list)  # by the things that they hold
    followers: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for item in sorted(_with_company(inventory, versions, things), reverse=True):
        held = dict.fromkeys(picture.thing for picture in item.pictures)
        others = {other.id: other for thing in held for other in leaders[thing][:_COMMON]}
        ties = ((_tie(other, item), other.id) for other in others.values())
        if closest := min(((tie, other) for tie, other in ties if tie is not None), default=None):
            followers[closest[1]].append((closest[0], item.id))
        else:
            for thing in held:
                leaders[thing].append(item)
    groups = []
    for leader, others_ in followers.items():
        levels, ids = zip((0, leader), *sorted(others_, key=lambda pair: pair[0]), strict=True)
        groups.append(ItemGroup(ids, _RELATIONS[max(levels)], tuple(_RELATIONS[level] for level in levels)))
    return sorted(groups, key=lambda group: (-len(group.ids), group.ids))


def _with_company(inventory: Inventory, versions: Versions, things: Things) -> Iterator[_GroupedItem]:
    """Yield the items that share a picture's thing with any other view."""
    rows = inventory.rows
    held = np.fromiter((things.of(versions.of(view).original) for view in rows["same_as"].tolist()), np.int64)
    _, which, counts = np.unique(held, return_inverse=True, return_counts=True)
    rows = rows[np.isin(rows["item"], rows["item"][counts[which] > 1])]
    rows = rows[np.argsort(rows["item"], kind="stable")]
    for own in np.split(rows, np.flatnonzero(np.diff(rows["item"])) + 1) if len(rows) else ():
        views = own["same_as"].tolist()
        found = [versions.of(view) for view in views]
        pictures = [
            _Classes(view, each.original if each.resaved else view, each.original, things.of(each.original))
            for view, each in zip(views, found, strict=True)
        ]
        originals = sum(view == each.original for view, each in zip(views, found, strict=True))
        merit, item = sum(each.merit for each in found), int(own["item"][0])
        rank = len(own), originals, int(own["pixels"].sum()) if originals else 0, merit, -item
        yield _GroupedItem(rank, item, pictures, bool(own["is_page"].any()))


def _tie(leader: _GroupedItem, item: _GroupedItem) -> int | None:
    """Return how loosely an item is tied to one with as many pictures or more, if it is at all.

    One picture in common, such as a size chart or a cover sheet, is not enough. Nor does a document claim
    every picture that is one of its pages.
    """
    classes = [set(column) for column in zip(*leader.pictures, strict=True)]
    levels = Counter(
        next((level for level, number in enumerate(picture) if number in classes[level]), None)
        for picture in item.pictures
    )
    shared = len(item.pictures) - levels[None]
    if 2 * shared <= len((leader if leader.is_document else item).pictures):
        return None
    loosest = max(level for level in levels if level is not None)
    if shared == len(leader.pictures):
        return loosest
    return max(loosest, _EDITED if leader.is_document else _SAME_THING)
