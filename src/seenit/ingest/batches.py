"""Adding many files: skip what is done, describe the rest on all cores, and commit in batches."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from seenit.errors import InputError
from seenit.ingest.destination import Destination
from seenit.ingest.disks import Disks
from seenit.ingest.effort import efforts_of
from seenit.ingest.fetching import with_content
from seenit.ingest.meter import Meter
from seenit.ingest.moves import Moves, Task
from seenit.ingest.planning import Planner
from seenit.ingest.preparing import CHUNK_BYTES, CHUNK_FILES, Preparer, attempt, bytes_of, chunks
from seenit.ingest.pruning import prune
from seenit.ingest.sources import Gathered, holds_video, with_digest
from seenit.media.files import naming, renamed
from seenit.media.virtual import VirtualPath
from seenit.records.items import AddReport, Outcome, Progress, Upload
from seenit.records.options import checked_count
from seenit.system.threads import usable_cores

BATCH_FILES = 64
BATCH_SECONDS = 0.5  # the most work that a kill undoes, unless one file takes longer

Chunk = Sequence[Task | Outcome]


def add_all(
    collection: Destination,
    gathered: Gathered,
    pruning: bool,
    moved: bool,
    jobs: int | None,
    progress: Callable[[Progress], None] | None,
) -> AddReport:
    jobs = usable_cores() if jobs is None else checked_count(jobs, "`jobs`")
    if pruning and not gathered.origins:
        raise InputError("Pruning needs a folder or a list, to know where to look for files that are gone.")
    photos = (each.photo for each in gathered.entries if isinstance(each, Upload))
    total, disks = len(gathered.entries), Disks(collection, [*photos, *dict(gathered.origins)])
    outcomes: list[Outcome] = []
    meter = Meter(total, progress)
    moves = Moves(collection, disks, moved)
    planner = Planner(collection, disks, moves, jobs)
    tasks = planner.plan(gathered.entries)
    rest = gathered.later
    later = None if rest is None else (task for entry in rest for task in planner.plan([entry]))
    if progress is not None:
        meter.weigh(_efforts(tasks))
    with closing(_Alone(collection) if gathered.alone else collection.preparer(jobs, total)) as preparer:
        step = partial(_prepare, preparer, moves, meter, max(1, jobs // max(total, 1)))
        with meter.raising_failures(), closing(_prepared(tasks, later, step, jobs, meter.stop)) as prepared:
            for batch in _batches(prepared):
                outcomes += (done := tuple(map(_naming_its_file, commit_batch(collection, batch))))
                if gathered.alone and done[0].status == "skipped":
                    raise InputError(done[0].cause)
                meter.count(done)
    if not gathered.alone:
        collection.settle()
    for done in prune(collection, disks, dict(gathered.origins), outcomes) if pruning else ():
        outcomes += done
        meter.tell(done)
    return AddReport(tuple(outcomes))


class _Alone(Preparer):
    """Stores a photo that was given alone, and raises its error."""

    def prepare_all(self, chunk: Sequence[Upload | Outcome]) -> list[Any]:
        return [each if isinstance(each, Outcome) else self._put(each) for each in chunk]

    def _put(self, upload: Upload) -> Outcome:
        with naming(upload.source):
            return self._collection.put(upload)


def _naming_its_file(outcome: Outcome) -> Outcome:
    """What was fetched is described as bytes, which have no name."""
    if not (outcome.cause or outcome.note):
        return outcome
    cause, note = (each and renamed(each, outcome.source) for each in (outcome.cause, outcome.note))
    return replace(outcome, cause=cause, note=note)


def _efforts(tasks: Chunk) -> dict[str | None, float]:
    """Weigh the files that need work, if videos are among them: one may outlast thousands of photos."""
    uploads = [task[0] for task in tasks if not isinstance(task, Outcome)]
    return efforts_of(uploads) if len(tasks) > 1 and any(map(holds_video, uploads)) else {}


def _prepare(preparer: Preparer, moves: Moves, meter: Meter, threads: int, chunk: Chunk) -> list[Any]:
    """Do the slow part of some tasks, on any thread."""

    def begun(task: Task | Outcome) -> Task | Outcome:
        if isinstance(task, Outcome):
            return task
        upload, item = attempt(partial(with_content, held=held), task[0]), task[1]
        if isinstance(upload, Outcome):
            return upload
        if holds_video(upload):
            upload = replace(upload, threads=threads, watch=partial(meter.watch, upload.source))
        elif upload.detail is not None:  # a large picture may then take as long
            upload = replace(upload, watch=partial(meter.watch, upload.source))
        return hashed if isinstance(hashed := attempt(with_digest, upload), Outcome) else (hashed, item)

    with ExitStack() as held:
        return preparer.prepare_all(moves.without_known_content(list(map(begun, chunk))))


def _prepared(
    planned: Chunk,
    later: Iterator[Task | Outcome] | None,
    step: Callable[[Chunk], list[Any]],
    jobs: int,
    stop: Callable[[], None],
) -> Generator[Any, None, None]:
    """Yield what each entry prepares, in order. The threads run ahead, so that commits do not stall them."""
    tasks, total = chain(planned, later or ()), len(planned)
    if later is None:
        jobs, ahead, most = min(jobs, total), BATCH_FILES + 3 * CHUNK_FILES * jobs, total // (4 * jobs)
    else:  # each waiting task holds a whole picture
        ahead, most = 2 * jobs, 1
    most = min(most, CHUNK_FILES)
    work = chunks(tasks, lambda task: 0 if isinstance(task, Outcome) else bytes_of(task[0]), most)
    if jobs <= 1:
        yield from chain.from_iterable(map(step, work))
        return
    pending: deque[tuple[Future[list[Any]], int]] = deque()
    pool, waiting = ThreadPoolExecutor(jobs, "seenit-add"), 0
    try:
        for chunk in work:
            weight = len(chunk) if later else sum(map(_weight, chunk))
            pending.append((pool.submit(step, chunk), weight))
            waiting += weight
            while waiting >= ahead:
                oldest, weight = pending.popleft()
                yield from oldest.result()
                waiting -= weight
        while pending:
            yield from pending.popleft()[0].result()
    finally:
        stop()
        pool.shutdown(cancel_futures=True)


def _weight(task: Task | Outcome) -> int:
    """A file that was fetched waits in memory until it is sent to a server, so fewer large ones may wait."""
    if isinstance(task, Outcome) or not isinstance(task[0].photo, VirtualPath):
        return 1
    return min(CHUNK_FILES, 1 + bytes_of(task[0]) * CHUNK_FILES // CHUNK_BYTES)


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


def commit_batch(collection: Destination, batch: Sequence[Any]) -> tuple[Outcome, ...]:
    """Commit what was prepared, passing over the entries that are outcomes already."""
    waiting = [each for each in batch if not isinstance(each, Outcome)]
    stored = iter(collection.commit(waiting) if waiting else ())
    return tuple(each if isinstance(each, Outcome) else next(stored) for each in batch)
