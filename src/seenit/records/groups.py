"""What `groups` returns. The field names are those of `--json` and of the HTTP API."""

from dataclasses import dataclass
from typing import Literal

from seenit.records.results import Box, Outline

Relation = Literal["identical", "resaved", "edited", "same-thing"]
"""From the closest tie to the loosest."""


@dataclass(frozen=True)
class ItemGroup:
    """Two or more items that belong together."""

    ids: tuple[int, ...]  # the best copy first
    relation: Relation  # their loosest tie
    relations: tuple[Relation, ...]  # of each item to the first


@dataclass(frozen=True)
class GroupingProgress:
    """How many of the steps have been taken. The total grows as doubtful pairs are found."""

    done: int
    total: int


@dataclass(frozen=True)
class GroupingEnd:
    """The last line of a server's answer, without which it has been cut off."""

    groups: int


@dataclass(frozen=True)
class ItemAlignment:
    """How a picture of one item lies on a picture of another."""

    views: tuple[int, int]  # of the first and the second, which name their thumbnails
    sizes: tuple[tuple[int, int], tuple[int, int]]
    outline: Outline  # the first's corners in the second
    differences: tuple[Box, ...]  # where the second plainly differs from the first
