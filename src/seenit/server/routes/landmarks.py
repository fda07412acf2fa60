"""Naming landmarks from a few bytes, and the map."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, Request, Response

from seenit.landmarks.records import (
    CODE_BITS,
    BuildReport,
    Form,
    LandmarkOptions,
    LandmarkResult,
    Region,
    Reply,
    Spot,
)
from seenit.records.options import numbers
from seenit.server.routing import RAW_BODY, PhotoBody, Routes, Served, body_limit, sends

routes = Routes("landmarks")

Top = Annotated[int, Query(description="The most hits to return")]

_MAX_MESSAGE_BYTES = 20_000


@dataclass(frozen=True)
class Tiles:
    """The map's background, if the owner named one."""

    url: str | None  # with {z}, {x} and {y}
    credit: str | None


@routes.search.post("/landmarks/messages", openapi_extra=RAW_BODY | body_limit(_MAX_MESSAGE_BYTES))
async def exchange_landmark_message(
    service: Served, request: Request, top: Top = LandmarkOptions.top
) -> Reply:
    """Answer a device's position, short codes, features or picture. docs/landmarks.md gives their bits."""
    return await service.compute(service.collection.landmarks.exchange, await request.body(), top)


@routes.search.get("/landmarks/codebooks/{tag}", **sends("application/octet-stream"))
def get_codebook(
    service: Served,
    tag: int,
    form: Form = "pools",
    bits: Annotated[int | None, Query(description="Send only this much of it")] = None,
) -> Response:
    """Return the codebook that a reply named. It never changes, and once stale it is not found."""
    packet = service.collection.landmarks.codebook(tag, form, bits)
    return Response(packet, media_type="application/octet-stream")


@routes.search.post("/landmarks/search", openapi_extra=RAW_BODY)
async def search_landmarks(
    service: Served,
    photo: PhotoBody,
    near: Annotated[str | None, Query(description="`LAT,LON`; by default the photo's EXIF")] = None,
    bits: Annotated[int, Query(description="The most bits in one short code")] = CODE_BITS,
    escalate: Annotated[bool, Query(description="Ask for more while there is doubt")] = True,
    codebook: Form = "pools",
    top: Top = LandmarkOptions.top,
    patches: Annotated[bool, Query(description="Say where the codebook's words fired")] = False,
    picture: Annotated[
        bool, Query(description="Allow a small picture as the last step")
    ] = LandmarkOptions.picture,
) -> LandmarkResult:
    """Play the device's part too, for a caller that cannot describe a photo. Sizes are what it would send."""
    options = LandmarkOptions(bits, escalate, codebook, top=top, patches=patches, picture=picture)
    position = numbers(near, "`near`", "LAT,LON")
    return await service.search(service.collection.landmarks.search, photo, position, **vars(options))


@routes.search.get("/landmarks/regions")
def list_regions(service: Served) -> list[Region]:
    return service.collection.landmarks.regions()


@routes.search.get("/landmarks/spots")
def list_spots(
    service: Served, bounds: Annotated[str | None, Query(description="`SOUTH,WEST,NORTH,EAST`")] = None
) -> list[Spot]:
    """List the geotagged items, gathered into a few thousand spots at most."""
    return service.collection.landmarks.spots(numbers(bounds, "`bounds`", "SOUTH,WEST,NORTH,EAST"))


@routes.search.get("/landmarks/tiles")
def get_tiles(service: Served) -> Tiles:
    return Tiles(service.settings.tiles, service.settings.tiles_credit)


@routes.manage.post("/landmarks/build")
async def build_landmarks(
    service: Served,
    region_size: Annotated[int | None, Query(description="Landmarks in a region")] = None,
    afresh: Annotated[bool, Query(description="Also learn what has not changed")] = False,
) -> BuildReport:
    """Divide the geotagged photos into regions, and learn the codebooks of those that have changed."""
    build = service.adding.submit(service.collection.landmarks.build, region_size=region_size, afresh=afresh)
    return await asyncio.wrap_future(build)
