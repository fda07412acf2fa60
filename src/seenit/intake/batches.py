"""Adding many files: skip what is done, describe the rest on all cores, and commit in batches."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from seenit.errors import InputError, NotFoundError
from seenit.intake.meter import Meter
from seenit.intake.pruning import is_gone, prune
from seenit.intake.sources import Gathered, with_digest
from seenit.media.files import printable, stamp_of
from seenit.records import AddReport, Item, Outcome, Progress, Upload
from seenit.threads import usable_cores

if TYPE_CHECKING:
    from seenit.api import BaseCollection

BATCH_FILES = 64
BATCH_SECONDS = 0.5  # the most work that a kill undoes, unless one file takes longer
_LOOKUP_FILES = 256

Task = tuple[Upload, Item | None]  # an upload, and the item that its path already has


def add_all(
    collection: "BaseCollection",
    gathered: Gathered,
    pruning: bool,
    jobs: int | None,
    progress: Callable[[Progress], None] | None,
) -> AddReport:
    if jobs is not None and jobs < 1:
        raise InputError(f"`jobs` must be at least 1, not {jobs}.")
    if pruning and not gathered.origins:
        raise InputError("Pruning needs a folder or a list, to know where to look for files that are gone.")
    total = len(gathered.entries)
    outcomes: list[Outcome] = []
    meter = Meter(total, progress)
    jobs, tasks = jobs or usable_cores(), _tasks(collection, gathered.entries)
    preparer = _Preparer(collection, gathered.alone, meter, threads=max(1, jobs // max(total, 1)))
    if gathered.later is None:
        work = _in_order(preparer, tasks, min(jobs, total), ahead=BATCH_FILES + 16 * jobs)
    else:  # each waiting task holds a whole picture
        streamed = (task for entry in gathered.later for task in _tasks(collection, [entry]))
        work = _in_order(preparer, chain(tasks, streamed), jobs, ahead=2 * jobs)
    with closing(work) as prepared:
        for batch in _batches(prepared):
            outcomes += (done := commit_batch(collection, batch))
            if gathered.alone and done[0].status == "skipped":
                raise InputError(done[0].cause)
            meter.count(done)
    if not gathered.alone:
        collection.settle()
    for done in prune(collection, gathered.origins, outcomes) if pruning else ():
        outcomes += done
        meter.tell(done)
    return AddReport(tuple(outcomes))


def _tasks(collection: "BaseCollection", entries: Sequence[Upload | Outcome]) -> Iterator[Task | Outcome]:
    """Yield an outcome for each file that needs no work, judged without opening it, and else a task."""
    for start in range(0, len(entries), _LOOKUP_FILES):
        chunk = entries[start : start + _LOOKUP_FILES]
        sources = [entry.source for entry in chunk if isinstance(entry, Upload) and entry.source]
        known = {item.source: item for item in collection.lookup(sources=sources)} if sources else {}
        for entry in chunk:
            if isinstance(entry, Outcome):
                yield entry
            elif not isinstance(entry.photo, os.PathLike):
                yield entry, None
            else:
                # Taken before the file is read, so that a change meanwhile is seen by the next run.
                upload, item = replace(entry, stamp=stamp_of(entry.photo)), known.get(entry.source)
                if item is None or upload.stamp is None or upload.stamp != item.stamp:
                    yield upload, item
                elif upload.applied_to(item) == item:
                    yield Outcome.of("unchanged", item)
                else:
                    yield replace(upload, photo=None), item


class _Preparer:
    """Does one task's slow part, on any thread."""

    def __init__(self, collection: "BaseCollection", raises: bool, meter: Meter, threads: int) -> None:
        self.meter = meter
        self._threads = threads
        self._collection = collection
        self._raises = raises
        self._moved: set[int] = set()
        self._lock = threading.Lock()

    def __call__(self, upload: Upload, item: Item | None) -> Any:
        store = self._collection.put if self._raises else self._collection.prepare
        upload = replace(upload, threads=self._threads, watch=partial(self.meter.watch, upload.source))
        try:
            return store(self._without_known_content(with_digest(upload), item))
        except (InputError, NotFoundError) as error:
            if self._raises:
                raise
            cause = printable(str(error))
            return Outcome("skipped", upload.source, label=upload.label, cause=cause)

    def _without_known_content(self, upload: Upload, item: Item | None) -> Upload:
        """Leave out the photo if its file was only touched, or moved here from a path that is gone."""
        if upload.digest is None or upload.source is None:
            return upload
        if item is not None:
            return replace(upload, photo=None) if item.digest == upload.digest else upload
        for twin in self._collection.lookup(digests=[upload.digest]):
            if is_gone(twin.source):
                with self._lock:
                    if twin.id not in self._moved:  # of two copies of a moved file, one is new
                        self._moved.add(twin.id)
                        return replace(upload, photo=None, item=twin.id)
        return upload


def _in_order(
    prepare: _Preparer, tasks: Iterable[Task | Outcome], jobs: int, ahead: int
) -> Generator[Any, None, None]:
    """Yield what each task prepares. The threads run `ahead` by some tasks, so commits do not stall them."""
    if jobs <= 1:
        yield from (task if isinstance(task, Outcome) else prepare(*task) for task in tasks)
        return
    pending: deque[Future[Any] | Outcome] = deque()

    def oldest() -> Any:
        return first if isinstance(first := pending.popleft(), Outcome) else first.result()

    pool = ThreadPoolExecutor(jobs, "seenit-add")
    try:
        for task in tasks:
            pending.append(task if isinstance(task, Outcome) else pool.submit(prepare, *task))
            if len(pending) >= ahead:
                yield oldest()
        while pending:
            yield oldest()
    finally:
        prepare.meter.stop()
        pool.shutdown(cancel_futures=True)


def _batches(prepared: Iterable[Any]) -> Iterator[list[Any]]:
    batch: list[Any] = []
    started = time.monotonic()
    for each in prepared:
        batch.append(each)
        if len(batch) >= BATCH_FILES or time.monotonic() - started >= BATCH_SECONDS:
            yield batch
            batch, started = [], time.monotonic()
    if batch:
        yield batch


def commit_batch(collection: "BaseCollection", batch: Sequence[Any]) -> tuple[Outcome, ...]:
    """Commit what was prepared, passing over the entries that are outcomes already."""
    waiting = [each for each in batch if not isinstance(each, Outcome)]
    stored = iter(collection.commit(waiting) if waiting else ())
    return tuple(each if isinstance(each, Outcome) else next(stored) for each in batch)
