"""What belongs together, and how two pictures differ."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Annotated, Literal

from fastapi import File, Response
from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter

from seenit.draw.differences import jpeg_of, overlay
from seenit.errors import SeenitError
from seenit.records.groups import GroupingEnd, GroupingProgress, ItemAlignment, ItemGroup
from seenit.records.results import Result
from seenit.search.comparing import compare
from seenit.server.parameters import Filtered
from seenit.server.problems import Problem
from seenit.server.routing import Routes, Served, body_limit, sends

routes = Routes("groups")

_LINES = "application/x-ndjson"
_RESULT = TypeAdapter(Result)
Form = Literal["json", "html", "jpeg"]


@routes.manage.get("/groups", **sends(_LINES))
def find_groups(service: Served, filter: Filtered) -> Response:
    """Find the items that belong together, and answer with one JSON object a line.

    `{"done", "total"}` comes a few times a second, then `{"ids", "relation", "relations"}` for each group,
    and last `{"groups"}`, their number. A failure on the way ends the answer with `{"error", "kind"}`.
    Closing the connection stops the work.
    """
    records = service.collection.run_groups(filter)
    started = chain([next(records)], records)  # so that a failure to start gets its status
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # or nginx would hold the lines back
    return StreamingResponse(_lines(started), headers=headers, media_type=_LINES)


def _lines(records: Iterator[GroupingProgress | ItemGroup]) -> Iterator[str]:
    """Groups go in one piece, since each piece costs a change of threads."""
    groups = []
    try:
        for record in records:
            if isinstance(record, ItemGroup):
                groups.append(record)
            else:
                yield _line(record)
        yield "".join(map(_line, groups)) + _line(GroupingEnd(len(groups)))
    except SeenitError as error:
        yield _line(Problem.of(error))


def _line(record: GroupingProgress | ItemGroup | GroupingEnd | Problem) -> str:
    return json.dumps(asdict(record)) + "\n"


@routes.manage.get("/alignment")
async def align_items(service: Served, first: int, second: int) -> ItemAlignment:
    """Say how one item's picture lies on another's, and where they differ."""
    return await service.compute(service.collection.align, first, second)


@routes.manage.post("/compare", openapi_extra=body_limit(), response_model=Result)
async def compare_photos(
    service: Served, first: Annotated[bytes, File()], second: Annotated[bytes, File()], form: Form = "json"
) -> Response:
    """Tell whether `second` shows `first`, and where it differs. Neither is stored.

    The `form` "html" is a page with a slider, and "jpeg" a picture of the two aligned.
    """
    return await service.compute(_compared, first, second, form)


def _compared(first: bytes, second: bytes, form: Form) -> Response:
    if form == "json":
        return Response(_RESULT.dump_json(compare(first, second)), media_type="application/json")
    aligned = overlay(first, second)
    if form == "jpeg":
        return Response(jpeg_of(aligned.picture()), media_type="image/jpeg")
    saved = {"Content-Disposition": 'attachment; filename="differences.html"'}  # its script is inline
    return Response(aligned.html(), headers=saved, media_type="text/html")
