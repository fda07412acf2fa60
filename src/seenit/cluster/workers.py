"""A Dask cluster as seenit uses it: tasks that any worker may run, and objects that one worker holds."""

import asyncio
import functools
import importlib.metadata
import itertools
import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import dask
from distributed import Actor, Client, Future, KilledWorker, LocalCluster

from seenit.codes.model import Model
from seenit.errors import InputError, RemoteError, SeenitError

Answer = TypeVar("Answer")

LOCAL = "local"
CONNECT_S = 10.0
NO_WORKERS_S = 60.0  # how long work waits on a cluster without any
_CHECK_S = 0.25  # between checks that a worker is alive, while its answer is awaited
_LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS = {
    "distributed.scheduler.http.routes": [],  # Dask listens for HTTP even without a dashboard
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.deploy.lost-worker-timeout": "1h",  # or a worker that restarts slowly is dismissed for good
    "distributed.admin.tick.interval": "500ms",  # an idle cluster otherwise wakes 50 times a second
    "distributed.nanny.pre-spawn-environ.OPENCV_FOR_THREADS_NUM": 1,
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,  # it makes each array fault in anew
}


class WorkerLostError(RemoteError):
    """A worker has died, or does not answer."""


@contextmanager
def connect(cluster: str | Client, n_local: int) -> Iterator[Client]:
    """Reach a scheduler, or start one with `n_local` workers. A client that is handed in stays open."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}))
        if cluster == LOCAL:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            local = stack.enter_context(_local_cluster(n_local))
            yield stack.enter_context(Client(local, set_as_default=False, direct_to_workers=True))
        else:
            yield cluster if isinstance(cluster, Client) else stack.enter_context(_client_of(cluster))


def _local_cluster(n_workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},  # a free port in place of 8787
        security=True,  # throwaway certificates, or any user of this machine could run code as this one
        memory_limit=0,  # Dask would count a shard's mapped files, and kill its worker
        preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],  # Ctrl+C is for us to handle
        silence_logs=logging.CRITICAL,
    )


def _client_of(address: str) -> Client:
    scheme, _, place = address.rpartition("://")
    host, _, port = place.rpartition(":")
    if scheme not in ("", "tcp", "tls") or not host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f'A cluster is "local" or an address such as tls://HOST:8786, not {address!r}.')
    try:
        return Client(address, timeout=CONNECT_S, set_as_default=False)
    except OSError:
        raise RemoteError(f"No Dask scheduler answers at {address}.") from None
    except (TypeError, RuntimeError) as error:
        raise RemoteError(f"Dask's TLS settings do not fit {address}: {error}") from None


class Workers:
    """The workers of one cluster, which all get one model. Threads may share this."""

    def __init__(self, client: Client, model: Model) -> None:
        self._client, self._turn = client, itertools.count()
        self._check_versions()
        self._model = client.submit(bytes, model.to_bytes())  # a task, so Dask can recompute it if lost

    def threads(self) -> dict[str, int]:
        """Return how many threads the worker at each address has."""
        with self._explained():
            return self._client.nthreads()

    def wait_for_any(self) -> dict[str, int]:
        deadline = time.monotonic() + NO_WORKERS_S
        while not (threads := self.threads()):
            if time.monotonic() > deadline:
                raise RemoteError("The cluster has no workers: start some with `dask worker ADDRESS`.")
            time.sleep(_CHECK_S)
        return threads

    def ask_each(self, function: Callable[..., Answer], *arguments: Any) -> dict[str, Answer]:
        """Return what a quick function says on each worker that answers."""
        with self._explained():
            return self._client.run(function, *arguments, on_error="ignore")

    def run(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        """Call `function(model, *arguments)` on any worker. If that dies, Dask tries another."""
        with self._explained():
            task = self._client.submit(_with_model, function, self._model, *arguments, pure=False)
            while True:
                try:
                    return task.result(timeout=2)
                except TimeoutError:
                    self.wait_for_any()
                except KilledWorker:
                    raise InputError("The upload stopped each worker that tried to read it.") from None

    def host(self, worker: str | None, kind: type, *arguments: Any) -> "Hosted":
        """Make a `kind(model, *arguments)` on a worker, by default the next in turn, until it is released."""
        worker = worker or self._next_in_turn()
        key = f"{kind.__name__}-{uuid.uuid4().hex}"
        with self._explained():
            future = self._client.submit(
                _Host, kind, self._model, *arguments, key=key, actor=True, workers=[worker], priority=1
            )
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(timeout=_CHECK_S)
                if worker not in self.threads():
                    raise _lost(worker)
            if error := future.exception():
                raise error if isinstance(error, SeenitError) else _lost(worker, error)
            with self._client.as_current():
                return Hosted(worker, future, Actor(_Host, worker, key))

    def _next_in_turn(self) -> str:
        turns = [worker for worker, threads in sorted(self.wait_for_any().items()) for _ in range(threads)]
        return turns[next(self._turn) % len(turns)]

    def _check_versions(self) -> None:
        """Require this version of seenit on every worker: codes and messages differ between versions."""
        ours = importlib.metadata.version("seenit")
        self.wait_for_any()
        with self._explained():
            theirs = self._client.run(importlib.metadata.version, "seenit", on_error="return")
        for worker, version in theirs.items():
            if version != ours and not isinstance(version, OSError):
                has = f"seenit {version}" if isinstance(version, str) else "no seenit"
                raise RemoteError(f"The worker {worker} has {has}: install seenit {ours} there.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise RemoteError("The cluster's scheduler no longer answers.") from error
            raise


class Hosted:
    """An object on a worker. Calls go to it as messages, and never queue behind tasks or each other."""

    def __init__(self, worker: str, future: Future, actor: Actor) -> None:
        self.worker = worker
        self._future, self._actor = future, actor

    @property
    def alive(self) -> bool:
        return self._future.status == "finished"

    def require_alive(self) -> None:
        if not self.alive:
            raise _lost(self.worker)

    def call(self, method: str, *arguments: Any) -> Any:
        return self.start(method, *arguments)(None)

    def start(self, method: str, *arguments: Any) -> Callable[[float | None], Any]:
        """Begin a call. Return a function that waits for the answer until a `time.monotonic` deadline."""
        try:
            pending = self._actor.call(method, *arguments)
        except RuntimeError:  # Dask has already seen the worker go
            pending = None

        def answer(deadline: float | None) -> Any:
            while pending and (pending.done() or (self.alive and time.monotonic() < (deadline or 1e18))):
                try:
                    return pending.result(_CHECK_S)
                except TimeoutError:
                    continue
                except OSError as error:
                    raise _lost(self.worker) from error
            raise _lost(self.worker)

        return answer

    def release(self) -> None:
        with suppress(RuntimeError, OSError):
            self._future.cancel(force=True)


def _lost(worker: str, cause: BaseException | None = None) -> WorkerLostError:
    return WorkerLostError(f"The worker {worker} {f'failed: {cause!r}' if cause else 'does not answer'}.")


class _Host:
    """The Dask actor around a hosted object."""

    def __init__(self, kind: type, model: bytes, *arguments: Any) -> None:
        self._guest = _with_model(kind, model, *arguments)

    async def call(self, method: str, *arguments: Any) -> Any:
        try:
            return await asyncio.to_thread(getattr(self._guest, method), *arguments)
        except OSError as error:  # such as a full disk, which the caller would mistake for a lost connection
            raise RemoteError(f"A worker failed: {error.strerror or error}.") from None


def _with_model(function: Callable[..., Answer], model: bytes, *arguments: Any) -> Answer:
    return function(_loaded(model), *arguments)


_loaded = functools.lru_cache(maxsize=2)(Model.from_bytes)
