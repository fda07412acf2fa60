"""One shard on one worker, as the collection's own process sees it."""

import threading
import time
from collections.abc import Callable

from seenit.cluster.journal import Mark, has_mark, last_step, read_update
from seenit.cluster.shard import Poll, Shard
from seenit.cluster.workers import Hosted, WorkerLostError, Workers
from seenit.errors import CollectionError, SeenitError
from seenit.index.shortlist import Votes
from seenit.store.database import Database

_UPDATE_S = 600.0  # a worker that takes longer over one update is given up


class Replica:
    def __init__(self, database: Database, hosted: Hosted, number: int, count: int, mark: Mark) -> None:
        self.hosted = hosted
        self.step = mark.step  # it has applied the journal up to this step
        self._failure: SeenitError | None = None
        self._database, self._share, self._mark = database, (number, count), mark
        self._lock = threading.Lock()

    @classmethod
    def open(
        cls, database: Database, workers: Workers, worker: str, place: str, number: int, count: int
    ) -> "Replica":
        """Resume from the worker's files at `place` if they match the journal, or else rebuild the shard."""
        for afresh in (False, True):
            hosted = workers.host(worker, Shard, place, afresh)
            try:
                mark = hosted.call("mark")
                with database.read() as connection:
                    usable = mark is not None and has_mark(connection, mark)
                if usable:
                    hosted.call("warm")
                    return cls(database, hosted, number, count, mark)
            except CollectionError:
                if afresh:
                    raise
            hosted.call("close")
            hosted.release()
        raise _diverged(number)

    def require_sound(self) -> None:
        self.hosted.require_alive()
        if self._failure:
            raise self._failure

    def start_poll(self, poll: Poll) -> Callable[[float], list[Votes]]:
        """Send a query. Return a function that waits for the votes until a `time.monotonic` deadline."""
        answer = self.hosted.start("poll", poll)

        def votes(deadline: float) -> list[Votes]:
            try:
                return answer(deadline)
            except SeenitError as error:
                if not isinstance(error, WorkerLostError):  # one that is merely slow needs no restart
                    self._failure = error
                raise

        return votes

    def reach(self, step: int, deadline: float) -> bool:
        """Send updates up to `step`, or until the deadline. Return whether the shard has caught up."""
        while self.step < step and (left_s := deadline - time.monotonic()) > 0:
            if self._lock.acquire(timeout=min(left_s, 0.01)):  # another thread may send them meanwhile
                try:
                    self._advance()
                finally:
                    self._lock.release()
        return self.step >= step

    def finish(self, step: int, deadline: float) -> None:
        """Come as far as `step`, and erase from its segments what was removed, if there is time."""
        if self.reach(step, deadline):
            self.hosted.start("settle", True)(deadline)

    def _advance(self) -> None:
        with self._database.read() as connection:
            if not has_mark(connection, self._mark):
                raise CollectionError(f"Shard {self._share[0] + 1} has fallen too far behind its collection.")
            update = read_update(connection, *self._share, self._mark, self.step)
            end = last_step(connection)
        if update is None:
            self.step = end
            return
        mark = self.hosted.start("follow", update)(time.monotonic() + _UPDATE_S)
        if mark is None:
            raise _diverged(self._share[0])
        self._mark, self.step = mark, mark.step


def _diverged(number: int) -> CollectionError:
    return CollectionError(f"Shard {number + 1} was changed by something other than its collection.")
