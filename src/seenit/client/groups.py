"""Groups from a server, which tells of its progress as it works."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from seenit.client.transport import Transport, error_in
from seenit.errors import RemoteError
from seenit.records.groups import GroupingEnd, GroupingProgress, ItemGroup

_LINE: TypeAdapter[GroupingProgress | ItemGroup | GroupingEnd] = TypeAdapter(
    GroupingProgress | ItemGroup | GroupingEnd
)


def stream_groups(transport: Transport, params: Mapping[str, Any]) -> Iterator[GroupingProgress | ItemGroup]:
    with transport.stream("GET", "groups", params=params) as reply:
        for line in reply.iter_lines():
            try:
                record = _LINE.validate_json(line)
            except ValidationError:
                raise error_in(line) or RemoteError(
                    f"{transport.url} does not answer as seenit does."
                ) from None
            if isinstance(record, GroupingEnd):
                return
            yield record
    raise RemoteError(f"{transport.url} stopped before it had found all groups.")
