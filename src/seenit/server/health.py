"""Whether the collection can still be read. Anyone may ask, and any number of times."""

import asyncio
import logging
import math
import time
from collections.abc import Callable

from seenit.errors import SeenitError

PROBE_EVERY_S = 1.0

_log = logging.getLogger(__name__)


class Health:
    """Runs one `probe` at a time, on a thread that no search uses. It is used on the event loop only."""

    def __init__(self, probe: Callable[[], object]) -> None:
        self._probe = probe
        self._latest: asyncio.Future[None] | None = None
        self._probed_at = -math.inf
        self._fault: str | None = None

    async def is_sound(self) -> bool:
        if self._latest is None or (
            self._latest.done() and time.monotonic() >= self._probed_at + PROBE_EVERY_S
        ):
            self._latest = asyncio.get_running_loop().run_in_executor(None, self._run)
        if not self._latest.done():
            await asyncio.shield(self._latest)
        return self._fault is None

    def _run(self) -> None:
        try:
            self._probe()
            self._fault = None
        except SeenitError as error:
            if self._fault != str(error):
                _log.error("The health check fails. %s", error)
            self._fault = str(error)
        self._probed_at = time.monotonic()
