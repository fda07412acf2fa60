"""Listing, editing and removing items."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Body, Query, Response
from pydantic import BaseModel, ConfigDict, StrictInt

from seenit.records.items import Item, Page, Position
from seenit.records.options import Kind, PageRequest
from seenit.server.parameters import Filtered
from seenit.server.routing import Routes, Served, sends

routes = Routes("items")


@dataclass(frozen=True)
class Lookup:
    ids: list[StrictInt] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    uids: list[str] = field(default_factory=list)


class Edit(BaseModel):
    """What is left out is kept, and null clears. Metadata is laid over the item's own."""

    model_config = ConfigDict(extra="forbid")

    uid: str | None = None
    label: str | None = None
    metadata: dict[str, Any] | None = None
    position: Position | None = None


@routes.search.get("/items")
def list_items(
    service: Served,
    filter: Filtered,
    after: Annotated[int | None, Query(description="The `next` of the page before")] = None,
    limit: int = PageRequest.limit,
    newest_first: bool = False,
    kind: Kind | None = None,
) -> Page:
    """List the items, a page at a time."""
    return service.collection.page(PageRequest(filter, None, after, limit, newest_first, kind))


@routes.search.post("/lookup")
def look_up_items(service: Served, wanted: Lookup) -> list[Item]:
    """Return the items that have any of these ids, uids, sources or SHA-256 digests."""
    return service.collection.lookup(**vars(wanted))


@routes.search.get("/items/{item_id}")
def get_item(service: Served, item_id: int) -> Item:
    return service.collection.get(item_id)


@routes.search.get("/items/{item_id}/thumbnail", **sends("image/jpeg"))
def get_thumbnail(service: Served, item_id: int, view: int | None = None) -> Response:
    """Return a small JPEG of an item's first view, or of the `view` that a hit names."""
    # Ids are never reused, but tomorrow this address may serve another collection.
    caching = {"Cache-Control": "no-store" if view is None else "private, max-age=60"}
    return Response(service.collection.thumbnail(item_id, view), headers=caching, media_type="image/jpeg")


@routes.manage.patch("/items/{item_id}")
def edit_item(service: Served, item_id: int, edit: Edit) -> Item:
    """Change an item's uid, label, metadata or position."""
    return service.collection.edit(item_id, **{name: getattr(edit, name) for name in edit.model_fields_set})


@routes.manage.post("/edits")
def edit_items(
    service: Served, ids: Annotated[list[StrictInt], Body()], changes: Annotated[Edit, Body()]
) -> list[Item]:
    """Make one change to several items in one transaction. If one is unknown, none changes."""
    return service.collection.edit_all(ids, **changes.model_dump(exclude_unset=True))


@routes.manage.delete("/items/{item_id}")
def remove_item(service: Served, item_id: int) -> Item:
    return service.collection.remove_ids([item_id])[0]


@routes.manage.post("/removals")
def remove_items(service: Served, ids: Annotated[list[StrictInt], Body(embed=True)]) -> list[Item]:
    """Remove several items in one transaction. If one is unknown, none goes."""
    return service.collection.remove(*ids)
