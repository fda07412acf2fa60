"""What belongs together, and how two pictures differ."""

from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import File, Response
from pydantic import TypeAdapter

from seenit.draw.differences import jpeg_of, overlay
from seenit.records.groups import GroupingEnd, GroupingProgress, ItemAlignment, ItemGroup
from seenit.records.results import Result
from seenit.search.comparing import compare
from seenit.server.lines import LINES, streamed
from seenit.server.parameters import Filtered
from seenit.server.routing import Routes, Served, body_limit, sends

routes = Routes("groups")

_RESULT = TypeAdapter(Result)
Form = Literal["json", "html", "jpeg"]


@routes.manage.get("/groups", **sends(LINES))
def find_groups(service: Served, filter: Filtered) -> Response:
    """Find the items that belong together, and answer with one JSON object a line.

    `{"done", "total"}` comes a few times a second, then `{"ids", "relation", "relations"}` for each group,
    and last `{"groups"}`, their number. A failure on the way ends the answer with `{"error", "kind"}`.
    Closing the connection stops the work.
    """
    return streamed(_in_pieces(service.collection.run_groups(filter)))


def _in_pieces(records: Iterator[GroupingProgress | ItemGroup]) -> Iterator[object]:
    groups = []
    for record in records:
        if isinstance(record, ItemGroup):
            groups.append(record)
        else:
            yield record
    yield [*groups, GroupingEnd(len(groups))]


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
