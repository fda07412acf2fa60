"""Moments of videos, which serve wherever a photo does: `clip.mp4@12.5` or `clip.mp4@1:02:03`."""

import os
import re
from dataclasses import dataclass

from seenit.errors import InputError

_TIME = re.compile(r"((?:\d{1,6}:){0,2}\d{1,9}(?:[.,]\d*)?)s?", re.ASCII)
_MOMENT = re.compile(f"(.+)@{_TIME.pattern}", re.DOTALL | re.ASCII)


def seconds_in(text: str) -> float:
    if (found := _TIME.fullmatch(text)) is None:
        raise InputError(f"A time is seconds or H:MM:SS, such as 62.5 or 1:02.5, not {text!r:.80}.")
    parts = reversed(found[1].replace(",", ".").split(":"))
    return sum(float(part) * 60**place for place, part in enumerate(parts))


@dataclass(frozen=True)
class Moment:
    """The frame that a player shows at `time_s`."""

    video: str | os.PathLike[str] | int  # a file, or the id of an item in the collection that is searched
    time_s: float

    def __post_init__(self) -> None:
        if isinstance(self.time_s, bool) or not hasattr(self.time_s, "__float__"):
            raise InputError(f"A moment's time is a number of seconds, not {self.time_s!r:.80}.")

    @classmethod
    def named(cls, path: str | os.PathLike[str]) -> "Moment | None":
        """Read a name that ends in a time, unless a file really has that name."""
        found = _MOMENT.fullmatch(os.fspath(path))
        if found is None or os.path.lexists(path):
            return None
        return cls(found[1], seconds_in(found[2]))

    def __str__(self) -> str:
        return f"{f'item {self.video}' if isinstance(self.video, int) else self.video}@{self.time_s:.9g}"
