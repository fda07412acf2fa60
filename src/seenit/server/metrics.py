"""Prometheus metrics."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_BUCKETS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("seenit_requests", "Requests.", ["operation", "status"], registry=registry)
        self.seconds = Histogram(
            "seenit_request_seconds", "Time to answer.", ["operation"], buckets=_BUCKETS_S, registry=registry
        )
        self.verdicts = Counter("seenit_searches", "Photo searches.", ["verdict"], registry=registry)
        self.waiting = Gauge("seenit_waiting_requests", "Requests that hold a place.", registry=registry)
        self.items = Gauge("seenit_items", "Items in the collection.", registry=registry)


class Measured:
    """Counts and times each request under its route's name, so that callers cannot invent labels."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        status = 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, note_status)
        finally:
            operation = getattr(scope.get("route"), "name", None) or "other"
            self._metrics.requests.labels(operation, status).inc()
            self._metrics.seconds.labels(operation).observe(time.perf_counter() - started)
