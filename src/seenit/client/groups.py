"""Groups from a server, which tells of its progress as it works."""

from collections.abc import Iterator, Mapping
from typing import Any

from seenit.client.lines import stream_records
from seenit.client.transport import Transport
from seenit.records.groups import GroupingEnd, GroupingProgress, ItemGroup


def stream_groups(transport: Transport, params: Mapping[str, Any]) -> Iterator[GroupingProgress | ItemGroup]:
    records = stream_records(
        transport, "GET", "groups", GroupingProgress | ItemGroup, GroupingEnd, params=params
    )
    return (record for record in records if not isinstance(record, GroupingEnd))
