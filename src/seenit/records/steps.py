"""How long work tells of its progress."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

Report = TypeVar("Report")
OnSteps = Callable[[int, int], None]  # is told how many steps are done, and of how many


@dataclass(frozen=True)
class Steps:
    """How many of the steps have been taken."""

    done: int
    total: int


def followed(records: Iterable[Steps | Report], progress: OnSteps | None) -> Report:
    """Pass on the steps of some work, and return the report with which it ends."""
    for record in records:
        if not isinstance(record, Steps):
            report = record
        elif progress:
            progress(record.done, record.total)
    return report
