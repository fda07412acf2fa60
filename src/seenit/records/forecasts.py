"""What `forecast` returns. The field names are those of `--json` and of the HTTP API."""

from dataclasses import dataclass
from typing import Literal

from seenit.records.results import Box

ConcernKind = Literal["same-picture", "look-alike", "weak", "few-views"]
"""The first two are of two things, and the others of one."""


@dataclass(frozen=True)
class Subject:
    """A thing, by one of its pictures."""

    id: int  # of the item
    name: str
    view: int  # names the thumbnail
    size: tuple[int, int]
    page: int | None = None  # from 1, in a document


@dataclass(frozen=True)
class Concern:
    """One reason to expect misses or wrong names, and what to do about it."""

    kind: ConcernKind
    subjects: tuple[Subject, ...]  # one, or two that will be confused
    severity: float  # from 0 to 1. It orders concerns of one kind, and is no probability
    cause: str
    advice: str
    differences: tuple[Box, ...] = ()  # where the first subject's picture differs from the second's


@dataclass(frozen=True)
class Forecast:
    """How a collection's photos and documents will do. Items with one label are one thing, as is a page."""

    things: int
    flagged: int  # things that have a concern
    concerns: tuple[Concern, ...]  # by kind, and then the worst first
    summary: str
