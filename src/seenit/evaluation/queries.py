"""Searching for many photos at once."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seenit.errors import InputError
from seenit.media.listing import Entry, Skipped
from seenit.records.options import checked_count
from seenit.records.results import Result
from seenit.system.threads import usable_cores


def search_all(
    search: Callable[[Path], Result], queries: Sequence[Entry | Skipped], jobs: int | None = None
) -> Generator[Result | InputError, None, None]:
    """Yield, in order, each query's result or the reason why it has none. `jobs` threads do the work."""

    def answer(query: Entry | Skipped) -> Result | InputError:
        try:
            return search(query.path) if isinstance(query, Entry) else InputError(query.cause)
        except InputError as error:
            return error

    threads = usable_cores() if jobs is None else checked_count(jobs, "`jobs`")
    if len(queries) == 1:  # on this thread, where Ctrl+C can stop a long video
        yield answer(queries[0])
        return
    with ThreadPoolExecutor(threads, "seenit-search") as pool:
        yield from pool.map(answer, queries)
