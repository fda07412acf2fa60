"""A collection's shards: placing them on workers, keeping them alive and in step, and polling them."""

import hashlib
import logging
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from seenit.cluster.journal import last_step, start_journal
from seenit.cluster.replica import Replica
from seenit.cluster.shard import Poll, holds_shard
from seenit.cluster.workers import Workers
from seenit.errors import SeenitError
from seenit.index.shortlist import Votes
from seenit.store.database import Database
from seenit.store.erasing import SHARDS_FOLDER, serving_shards

RETURN_S = 20.0  # a dead worker has this long to come back to its files, before another copies the shard
POLL_S = 20.0  # a shard that takes longer is left out of a search
_CATCH_UP_S = 5.0  # so is one that needs longer to apply the latest changes
_REST_S = 0.5
_LOOK_S = 2.0  # between checks for a less loaded worker
_MAX_FAILURES = 3  # in a row, before the first start is given up

_log = logging.getLogger("seenit")


@dataclass(eq=False)
class _Slot:
    """One shard. It is `serving` from one worker, and may be `coming` up on another."""

    number: int
    place: str
    serving: Replica | None = None
    coming: Replica | None = None
    worker: str | None = None  # where it is, or is going
    lost_at: float | None = None
    looked_at: float = 0.0
    failures: int = 0
    failure: Exception | None = None


class Shards:
    """Each shard has a supervisor thread. With `beside`, shards are stored in the collection's folder."""

    def __init__(self, database: Database, workers: Workers, count: int, beside: bool) -> None:
        with database.write() as connection:
            start_journal(connection)
            self._held = ExitStack()
            if beside:
                self._held.enter_context(serving_shards(database.folder, count))
        self.count = count
        self._database, self._workers = database, workers
        home = database.folder / SHARDS_FOLDER if beside else _name_among_others(database)
        self._slots = [_Slot(number, f"{home}/{number + 1}-of-{count}") for number in range(count)]
        self._placing, self._closing = threading.Lock(), threading.Event()
        self._supervisors = [
            threading.Thread(target=self._supervise, args=[slot], name="seenit-shard", daemon=True)
            for slot in self._slots
        ]
        for supervisor in self._supervisors:
            supervisor.start()

    @property
    def workers(self) -> list[str | None]:
        """The address that serves each shard, or None while none does."""
        replicas = (slot.serving for slot in self._slots)
        return [each.hosted.worker if each and each.hosted.alive else None for each in replicas]

    def wait(self, progress: Callable[[float, float], None] | None = None) -> None:
        """Return when all shards serve. `progress` is told the steps that they have taken, and the total."""
        while None in self.workers:
            for slot in self._slots:
                if slot.failure and slot.failures >= _MAX_FAILURES:
                    raise slot.failure
            if progress:
                replicas = (slot.serving or slot.coming for slot in self._slots)
                progress(sum(each.step for each in replicas if each) // self.count, self._last_step())
            time.sleep(0.05)

    def poll(self, poll: Poll, step: int) -> tuple[list[Votes], list[int]]:
        """Return the votes of the shards as of a journal's `step`, and the numbers of those that failed."""
        started, answers = time.monotonic(), {}
        for slot in self._slots:
            with suppress(SeenitError):  # the shard's supervisor sees the same error and restarts it
                if (replica := slot.serving) and replica.reach(step, started + _CATCH_UP_S):
                    answers[slot.number] = replica.start_poll(poll)
        votes, missing = [], set(range(self.count))
        for number, answer in answers.items():
            with suppress(SeenitError):
                votes += answer(started + POLL_S)
                missing.remove(number)
        return votes, sorted(missing)

    def close(self) -> None:
        """Replicate the last removals first, or shards would keep removed items until the next start."""
        deadline = time.monotonic() + _CATCH_UP_S
        for replica in filter(None, [slot.serving for slot in self._slots]):
            with suppress(SeenitError):
                replica.finish(self._last_step(), deadline)
        self._closing.set()
        for slot, supervisor in zip(self._slots, self._supervisors, strict=True):
            self._drop(slot)
            supervisor.join(_LOOK_S)
        self._held.close()

    def _supervise(self, slot: _Slot) -> None:
        while not self._closing.is_set():
            try:
                if not self._tend(slot):
                    self._closing.wait(_REST_S)
                continue
            except Exception as error:
                if self._closing.is_set():
                    break
                if str(error) != str(slot.failure):
                    _log.warning("Shard %d of %d is being restarted. %s", slot.number + 1, self.count, error)
                slot.failures, slot.failure = slot.failures + 1, error
            self._drop(
                slot, keep_serving=slot.serving is not None and slot.serving.hosted.worker != slot.worker
            )
            self._closing.wait(min(_REST_S * (slot.failures - 1), RETURN_S))
        self._drop(slot)

    def _tend(self, slot: _Slot) -> bool:
        """Do one round of placing and updating a shard. Return whether more work is waiting."""
        for replica in filter(None, (slot.serving, slot.coming)):
            replica.require_sound()
        if slot.coming is None and (worker := self._next_worker(slot)):
            slot.coming = Replica.open(
                self._database, self._workers, worker, slot.place, slot.number, self.count
            )
        step, coming = self._last_step(), slot.coming
        behind = slot.serving is not None and not slot.serving.reach(step, time.monotonic() + _REST_S)
        if coming and coming.reach(step, time.monotonic() + _REST_S):
            left, slot.serving, slot.coming = slot.serving, coming, None
            slot.lost_at, slot.failures, slot.failure = None, 0, None
            if left:
                left.hosted.release()
        return behind or slot.coming is not None

    def _next_worker(self, slot: _Slot) -> str | None:
        """Choose a worker for a shard that has none, or whose own has two shards more than another."""
        if slot.serving and time.monotonic() < slot.looked_at + _LOOK_S:
            return None
        slot.looked_at, present = time.monotonic(), self._workers.wait_for_any()
        holding = {} if slot.serving else self._workers.ask_each(holds_shard, slot.place)
        if slot.lost_at and not any(holding.values()) and time.monotonic() < slot.lost_at + RETURN_S:
            return None
        with self._placing:
            loads = Counter(other.worker for other in self._slots if other is not slot)
            best = min(present, key=lambda worker: (not holding.get(worker), loads[worker], worker))
            if slot.serving and loads[best] >= loads[slot.worker]:
                return None
            slot.worker = best
            return best

    def _drop(self, slot: _Slot, keep_serving: bool = False) -> None:
        """Release a shard's replicas. `keep_serving` keeps the live one when only its replacement failed."""
        serving, coming = slot.serving, slot.coming
        kept = serving if keep_serving and serving and serving.hosted.alive else None
        slot.serving, slot.coming, slot.worker = kept, None, kept.hosted.worker if kept else None
        if serving and not kept:
            slot.lost_at = time.monotonic()
        for replica in {serving, coming} - {kept}:
            if replica:
                replica.hosted.release()

    def _last_step(self) -> int:
        with self._database.read() as connection:
            return last_step(connection)


def _name_among_others(database: Database) -> str:
    """Return a folder name that is unique to this collection, as workers may serve several."""
    folder = database.folder.resolve()
    whereabouts = ascii((socket.gethostname(), str(folder))).encode()
    return f"{folder.name}-{hashlib.sha256(whereabouts).hexdigest()[:12]}"
