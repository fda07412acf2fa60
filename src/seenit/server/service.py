"""What routes work with: the collection, the settings and the threads."""

import copy
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import ParamSpec, Self, TypeVar, cast

from seenit.collection.base import BaseCollection
from seenit.collection.local import Collection
from seenit.ingest.disks import machine_name
from seenit.records.options import SearchRequest
from seenit.records.results import Result
from seenit.scans.records import ScanKind
from seenit.server.access import Access
from seenit.server.addresses import ReverseProxy
from seenit.server.answers import Answered, RunSearch
from seenit.server.health import Health
from seenit.server.keys import KeyFile, Keys, Role
from seenit.server.limits import MAX_WAITING, Admission
from seenit.server.metrics import Metrics
from seenit.server.rates import SEARCHES_A_MINUTE
from seenit.server.sessions import Sessions
from seenit.server.visitors import VisitedCollection
from seenit.server.watching import Watching
from seenit.server.working import run_for_caller
from seenit.system.threads import usable_cores

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Found = TypeVar("Found", bound=Result | Answered)

_QUIET_S = 1.0


@dataclass(frozen=True)
class ServerSettings:
    name: str = "collection"  # what the page calls it
    keys: Keys | KeyFile | None = None  # without keys, only this machine may connect, and it may do anything
    origins: tuple[str, ...] = ()  # other sites whose pages may call the API
    tiles: str | None = None  # the address of the map's tiles, with {z}, {x} and {y}; by default it has none
    tiles_credit: str | None = None
    jobs: int | None = None  # searches at once; by default one a core
    max_waiting: int = MAX_WAITING
    publish_positions: bool = False  # the key to search reads where photos were taken, and uses landmarks
    publish_footage: bool = False  # the key to search plays and downloads the original videos
    rate_limit: int = SEARCHES_A_MINUTE  # for each visitor of a server with keys; 0 for none
    proxy: ReverseProxy | None = None


class Service:
    def __init__(
        self, collection: BaseCollection, settings: ServerSettings, run_search: RunSearch | None
    ) -> None:
        self.collection = collection
        self.run_search: RunSearch = run_search or partial(Answered.by, collection.run_search)
        self.settings = settings
        database = collection.database if isinstance(collection, Collection) else None
        folder = database.folder if database and database.exists else None
        self.sessions = Sessions(settings.keys, folder) if settings.keys else None
        self.health = Health(database.probe if database else collection.__len__)
        self.access = self.access_of("manage")
        self.machine = machine_name()
        self.admission = Admission(settings.max_waiting)
        self.metrics = Metrics()
        self.metrics.waiting.set_function(lambda: self.admission.waiting)
        self.metrics.items.set_function(collection.__len__)
        self.jobs = jobs = settings.jobs or usable_cores()
        # Apart, so that no photo search queues behind a clip or an import, or waits for the writer's lock.
        self._searching = ThreadPoolExecutor(jobs, "seenit-search")
        self._searching_clips = ThreadPoolExecutor(jobs, "seenit-search-clip")
        self.adding = ThreadPoolExecutor(jobs, "seenit-add")
        self.watching = Watching(jobs)
        self.preparer = collection.preparer(jobs)
        self._settling = threading.Timer(_QUIET_S, collection.settle)
        self._settling_lock = threading.Lock()

    def access_of(self, role: Role | None) -> Access:
        return Access.of(role, self.settings.publish_positions, self.settings.publish_footage)

    def for_visitors(self) -> Self:
        """Return a service that shares this one's threads and counts, and has a visitor's rights."""
        visited = copy.copy(self)
        visited.access = self.access_of("search")
        visited.collection = cast(BaseCollection, VisitedCollection(self.collection, visited.access))
        return visited

    async def compute(
        self, function: Callable[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        """Run a search, or other work that keeps a core busy, when one of the threads is free.

        If the caller hangs up, work that is queued is dropped, and work on a video stops.
        """
        return await run_for_caller(self._searching, partial(function, *args, **kwargs))

    async def search(
        self, function: Callable[Arguments, Found], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Found:
        """`compute` a search for items, and count its verdict."""
        result = await self.compute(function, *args, **kwargs)
        self.metrics.verdicts.labels(result.verdict).inc()
        return result

    async def search_clip(
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Like `search`, for a query that may take minutes."""
        result = await run_for_caller(self._searching_clips, partial(function, *args, **kwargs))
        self.metrics.verdicts.labels(result.verdict).inc()
        return result

    def note_scan(self, kind: ScanKind, sent: bytes, request: SearchRequest, answer: Result | bytes) -> None:
        """Offer a search to the scan log, unless it is the owner's. Without keys, nothing tells which are."""
        if self.settings.keys is None or not self.access.is_owner:
            self.collection.scans.note(kind, sent, request, answer)

    def settle_soon(self) -> None:
        """Write segments once batches stop arriving. Doing so after each would rewrite them many times."""
        with self._settling_lock:
            self._settling.cancel()
            self._settling = threading.Timer(_QUIET_S, self.collection.settle)
            self._settling.start()

    def close(self) -> None:
        """The scan log comes first, since the rest may outlast the time that a stop is given."""
        self.collection.scans.close()
        self.adding.shutdown(wait=False, cancel_futures=True)
        self.watching.close()
        self._searching.shutdown(cancel_futures=True)
        self._searching_clips.shutdown(cancel_futures=True)
        self.adding.shutdown()
        self.preparer.close()
        if self._settling.is_alive():
            self._settling.cancel()
            self._settling.join()
            self.collection.settle()
