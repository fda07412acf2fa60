"""What a server holds for video: threads that convert it, the parts last watched, and uploads under way."""

import asyncio
import secrets
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from seenit.errors import InputError, NotFoundError
from seenit.server.working import run_for_caller

MAX_CACHED_BYTES = 64_000_000  # in memory only, so that a removed video leaves nothing on disk
Made = TypeVar("Made")


@dataclass
class Indexing:
    """An uploaded video that is being indexed."""

    share: float = 0.0  # that is done, from 0 to 1
    stopped: bool = False

    def watch(self, share: float) -> None:
        if self.stopped:
            raise InputError("The work on that file was stopped: send it again to carry on.")
        self.share = share


class Watching:
    """Its threads are its own, so that no search waits for a conversion, and no viewer for a long clip."""

    def __init__(self, jobs: int, max_cached_bytes: int = MAX_CACHED_BYTES) -> None:
        self._converting = ThreadPoolExecutor(jobs, "seenit-watch")
        self._cutting = ThreadPoolExecutor(1, "seenit-clip")
        self._max_cached_bytes = max_cached_bytes
        self._parts: OrderedDict[Hashable, bytes] = OrderedDict()  # these two on the event loop only
        self._making: dict[Hashable, asyncio.Future[bytes]] = {}
        self._uploads: dict[str, Indexing] = {}
        self._closed = False

    async def compute(self, work: Callable[[], Made]) -> Made:
        return await run_for_caller(self._converting, work)

    async def cut(self, work: Callable[[], None]) -> None:
        await run_for_caller(self._cutting, work)

    async def part(self, key: Hashable, convert: Callable[[], bytes]) -> bytes:
        """All who ask for one part share one conversion."""
        if key in self._parts:
            self._parts.move_to_end(key)
            return self._parts[key]
        if key not in self._making:
            self._making[key] = asyncio.ensure_future(self._make(key, convert))
        return await asyncio.shield(self._making[key])

    async def _make(self, key: Hashable, convert: Callable[[], bytes]) -> bytes:
        try:
            content = self._parts[key] = await run_for_caller(self._converting, convert, shared=True)
        finally:
            del self._making[key]
        held = sum(map(len, self._parts.values()))
        while held > self._max_cached_bytes:
            held -= len(self._parts.popitem(last=False)[1])
        return content

    @contextmanager
    def indexing(self, ticket: str | None) -> Iterator[Indexing]:
        """Let an upload be asked about, and stopped, by the ticket that its sender made up."""
        ticket = ticket or secrets.token_hex()
        indexing = self._uploads[ticket] = Indexing(stopped=self._closed)
        try:
            yield indexing
        finally:
            self._uploads.pop(ticket, None)

    def upload(self, ticket: str) -> Indexing:
        if (indexing := self._uploads.get(ticket)) is None:
            raise NotFoundError("No video with that ticket is being indexed.")
        return indexing

    def close(self) -> None:
        self._closed = True
        for indexing in [*self._uploads.values()]:
            indexing.stopped = True
        for threads in (self._converting, self._cutting):
            threads.shutdown(cancel_futures=True)
