"""What packing a collection reports."""

from collections.abc import Callable
from dataclasses import dataclass

OnPacked = Callable[[int, int], None]  # views done, and their total


@dataclass(frozen=True)
class PackReport:
    folder: str
    items: int
    videos_left_out: int
    first_bytes: int  # what a visitor downloads before the first scan
    total_bytes: int
    written: int  # files
    deleted: int
    edited: tuple[str, ...] = ()  # pages that were left as they are, since someone has changed them
