"""All that JavaScript can call."""

from collections.abc import Callable
from typing import Any

from seenit.scanner import cameras, stills, uplink

ENTRIES: list[Callable[..., Any]] = [
    stills.open_model,
    stills.open_snapshot,
    stills.add_chunk,
    stills.add_detail,
    stills.ask,
    stills.search,
    *cameras.ENTRIES,
    *uplink.ENTRIES,
]
