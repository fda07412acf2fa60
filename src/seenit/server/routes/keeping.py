"""Keeping a catalogue: grouping pictures into items, removing with a way back, and lists in and out."""

import io
from dataclasses import dataclass
from typing import Annotated

from fastapi import Body, Form, Query, Response, UploadFile
from pydantic import Json, StrictInt

from seenit.ingest.lists import ListPreview, entries_of, match_list
from seenit.media.cutouts import SuggestedOutline, suggest_outline
from seenit.media.list_rows import write_list
from seenit.records.items import Item
from seenit.records.keeping import Facet, MergeReport, Removal
from seenit.server.limits import MAX_JSON_BYTES
from seenit.server.parameters import Filtered
from seenit.server.routing import RAW_BODY, PhotoBody, Routes, Served, body_limit, sends

routes = Routes("items")

Ids = Annotated[list[StrictInt], Body()]
Heading = Annotated[str | None, Form(description="The heading of that column, if it is not found by itself")]


@dataclass(frozen=True)
class Erased:
    erased: int  # pictures


@routes.search.get("/facets")
def list_facets(
    service: Served,
    key: Annotated[str | None, Query(description="Only this key")] = None,
    text: Annotated[str | None, Query(description="Only values that hold this")] = None,
    limit: Annotated[int, Query(description="The most values of a key")] = 20,
) -> list[Facet]:
    """List the keys that a filter can name, each with its commonest values."""
    return service.collection.facets(key, text, limit)


@routes.manage.post("/moves")
def move_pictures(service: Served, pictures: Ids, to: Annotated[StrictInt | None, Body()] = None) -> Item:
    """Give pictures to the item `to`, or to a new one. An item that loses them all is merged into it."""
    return service.collection.move_pictures(pictures, to)


@routes.manage.post("/merges")
def merge_items(service: Served, keep: Annotated[StrictInt, Body()], others: Ids) -> MergeReport:
    """Give `keep` the pictures of the others, and those of their facts that it lacks."""
    return service.collection.merge(keep, others)


@routes.manage.post("/pictures/removals")
def remove_pictures(service: Served, ids: Annotated[list[StrictInt], Body(embed=True)]) -> list[Item]:
    """Remove and erase pictures, and each item that is left with none. If one is unknown, none goes."""
    return service.collection.remove_pictures(ids)


@routes.manage.post("/discards")
def discard(
    service: Served,
    items: Annotated[list[StrictInt] | None, Body()] = None,
    pictures: Annotated[list[StrictInt] | None, Body()] = None,
) -> Removal:
    """Remove items and pictures at once, but erase them five minutes later. Unknown ids are ignored."""
    return service.collection.discard(items or (), pictures or ())


@routes.manage.post("/discards/{removal}/restore")
def restore(service: Served, removal: int) -> list[Item]:
    """Undo a removal that has not been erased."""
    return service.collection.restore(removal)


@routes.manage.delete("/discards/{removal}")
def erase_removal(service: Served, removal: int) -> Erased:
    """Erase now what one removal took."""
    return Erased(service.collection.erase(removal))


@routes.manage.delete("/discards")
def erase_removals(service: Served) -> Erased:
    """Erase now all that could still be restored."""
    return Erased(service.collection.erase())


@routes.manage.post("/outline", openapi_extra=RAW_BODY)
async def suggest(service: Served, photo: PhotoBody) -> SuggestedOutline:
    """Guess the box and the outline of the thing that a photo was taken of. Nothing is stored."""
    return await service.compute(suggest_outline, photo)


@routes.manage.post("/lists", openapi_extra=body_limit(), form_limits={"max_part_size": MAX_JSON_BYTES})
def preview_list(
    service: Served,
    list: UploadFile,
    names: Annotated[Json[list[str]], Form(description="A JSON list of the photos' names or paths")],
    file_column: Heading = None,
    label_column: Heading = None,
    uid_column: Heading = None,
    sheet: Annotated[str | None, Form(description="Of a workbook; by default the first with a list")] = None,
) -> ListPreview:
    """Read a list, in CSV, a workbook or Parquet, and match its rows to photos by name.

    Nothing is stored: send its entries as a batch.
    """
    headings = {"file": file_column, "label": label_column, "uid": uid_column}
    name = (list.filename or "The list") + f"#{sheet}" * bool(sheet)
    return match_list(service.collection, list.file.read(), name, names, headings)


@routes.manage.get("/export", **sends("text/csv"))
def export_items(service: Served, filter: Filtered) -> Response:
    """Return the items as a list that `add` reads back, with a row for each picture."""
    text = io.StringIO()
    write_list(text, entries_of(service.collection.items_passing(filter), ""))
    headers = {"Content-Disposition": 'attachment; filename="catalogue.csv"', "Cache-Control": "no-store"}
    return Response(text.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")
