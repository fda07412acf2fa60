"""Searching with any number of photos: on all cores, in order, and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

from seenit.errors import InputError, NotFoundError, SeenitError
from seenit.media.dataframes import is_dataframe
from seenit.media.files import UNNAMED, path_text
from seenit.media.given import given_in, is_one, located_root
from seenit.media.listing import Entry, Skipped, expand
from seenit.media.moments import Moment
from seenit.media.virtual import AnyPath
from seenit.records.options import checked_count
from seenit.records.results import FailedResult, Result
from seenit.system.threads import usable_cores

# Queries under way for each thread. A hard photo takes several times as long as most, and holds up the queue.
_AHEAD = 8
_AHEAD_IN_MEMORY = 2  # of those that hold their pixels or bytes while they wait


def search_each(
    search: Callable[[Any], Result],
    photos: Any,
    jobs: int | None = None,
    root: str | os.PathLike[str] | None = None,
) -> Generator[Result, None, None]:
    """Yield each photo's result, or the reason why it has none. `photos` may hold what `expand` yields."""
    threads = usable_cores() if jobs is None else checked_count(jobs, "`jobs`")
    alone = is_one(photos)
    queries = _queries(photos, alone, located_root(root))
    return _in_order(partial(_answer, search), queries, threads, alone or isinstance(photos, Sized))


def _queries(photos: Any, alone: bool, root: AnyPath | None) -> Iterator[Any]:
    """Yield what to search with, or a `FailedResult`. A list that is given alone raises its error."""
    for source in given_in(photos):
        try:
            if isinstance(source, InputError):
                raise source
            is_named = isinstance(source, AnyPath) or is_dataframe(source)
            for each in expand(source, root=root) if is_named else [source]:
                if isinstance(each, Skipped):
                    yield FailedResult(query=str(each.path), cause=each.cause)
                else:
                    yield each.path if isinstance(each, Entry) else each
        except InputError as error:
            if alone:
                raise
            yield FailedResult(query=path_text(source), cause=str(error))


def _answer(search: Callable[[Any], Result], query: Any) -> Result:
    if isinstance(query, FailedResult):
        return query
    name = str(query) if isinstance(query, Moment) else path_text(query)
    try:
        return search(query)
    except SeenitError as error:
        if not (
            isinstance(error, InputError) or (isinstance(error, NotFoundError) and isinstance(query, Moment))
        ):
            raise  # of the collection or the server, not of this photo
        return FailedResult(query=name, cause=str(error))
    except Exception as error:  # a decoder meets files that nobody foresaw
        cause = f"{name or UNNAMED} could not be searched with ({type(error).__name__}: {error})."
        return FailedResult(query=name, cause=cause)


def _in_order(
    answer: Callable[[Any], Result], queries: Iterator[Any], threads: int, is_finite: bool
) -> Generator[Result, None, None]:
    first = list(islice(queries, 2 * is_finite))
    if threads == 1 or len(first) == 1:  # on this thread, where Ctrl+C can stop a long video
        yield from map(answer, chain(first, queries))
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, "seenit-search")
    try:
        for query in _ending_in_its_error(chain(first, queries)):
            if isinstance(query, Future):
                pending.append(query)
                break
            pending.append(pool.submit(answer, query if is_finite else _own_copy(query)))
            most = threads * (_AHEAD if isinstance(query, os.PathLike) else _AHEAD_IN_MEMORY)
            while pending and (len(pending) >= most or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _ending_in_its_error(queries: Iterable[Any]) -> Iterator[Any]:
    """If the source itself fails, its error waits its turn behind the photos that it gave."""
    try:
        yield from queries
    except Exception as error:
        failed = Future[Result]()
        failed.set_exception(error)
        yield failed


def _own_copy(photo: Any) -> Any:
    """A generator may close a picture, or fill its buffer again, as soon as it is asked for the next."""
    if isinstance(photo, bytearray | memoryview):
        return bytes(photo)
    if hasattr(photo, "getexif"):
        with suppress(Exception):  # it is reported when it is searched with
            exif, photo = photo.getexif(), photo.copy()
            photo.getexif().update(exif)
        return photo
    return photo.copy() if hasattr(photo, "__array_interface__") else photo
