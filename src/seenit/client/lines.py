"""Answers that come one JSON object a line, from a server that tells of its progress as it works."""

from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from seenit.client.transport import SLOW_ANSWER, Transport, error_in
from seenit.errors import RemoteError


def stream_records(
    transport: Transport, method: str, path: str, earlier: Any, last: type, **options: Any
) -> Iterator[Any]:
    """Yield records of the `earlier` types, and then the one of the type `last` that ends a whole answer."""
    adapter: TypeAdapter[Any] = TypeAdapter(earlier | last)
    with transport.stream(method, path, timeout=SLOW_ANSWER, **options) as reply:
        for line in reply.iter_lines():
            try:
                record = adapter.validate_json(line)
            except ValidationError:
                foreign = RemoteError(f"{transport.url} does not answer as seenit does.")
                raise error_in(line) or foreign from None
            yield record
            if isinstance(record, last):
                return
    raise RemoteError(f"{transport.url} stopped before it had finished.")
