"""Learning places, and saying where a picture was taken."""

import asyncio
from typing import Annotated

from fastapi import Body, Depends, Query, Response, UploadFile
from pydantic import StrictInt

from seenit.errors import InputError
from seenit.places.base import BasePlaces
from seenit.places.records import Example, ExampleOutcome, LocateOptions, Location, Place, Settings, Tuning
from seenit.records.options import DINOV2, checked_position
from seenit.server.routing import RAW_BODY, PhotoBody, Routes, Served, body_limit, sends

routes = Routes("places")


async def _options(
    top: Annotated[int, Query(description="The most candidates to return")] = LocateOptions.top,
    fast: Annotated[bool, Query(description="Leave out the photo engine")] = False,
    concepts: Annotated[bool, Query(description="Return the concept maps")] = False,
    threshold: Annotated[float | None, Query(description="In place of the calibrated one")] = None,
    trail: Annotated[
        str | None, Query(description="In a sequence: empty at first, then the last answer's `trail`")
    ] = None,
) -> LocateOptions:
    return LocateOptions(top, fast, concepts, threshold, trail)


Options = Annotated[LocateOptions, Depends(_options)]


@routes.search.post("/places/locate", openapi_extra=RAW_BODY)
async def locate(service: Served, photo: PhotoBody, options: Options) -> Location:
    """Say where a photo, or the next frame of a sequence, was taken."""
    return await service.compute(service.collection.places.run_locate, [photo], options)


@routes.search.post("/places/locate-group", openapi_extra=body_limit())
async def locate_group(service: Served, photos: list[UploadFile], options: Options) -> Location:
    """Give one answer for several photos of one place."""
    contents = [await photo.read() for photo in photos]
    return await service.compute(service.collection.places.run_locate, contents, options)


@routes.search.get("/places")
def list_places(service: Served) -> list[Place]:
    """List the places: by name, and then those of each route in its order."""
    return service.collection.places.list()


@routes.search.get("/places/tuning")
def get_tuning(service: Served) -> Tuning:
    """Return what cross-validation chose, after running it if the places have changed."""
    return service.collection.places.tuning()


@routes.search.get("/places/settings")
def get_settings(service: Served) -> Settings:
    return service.collection.places.settings()


@routes.search.get("/places/pictures/{picture}/thumbnail", **sends("image/jpeg"))
def get_place_thumbnail(service: Served, picture: int) -> Response:
    return Response(service.collection.places.thumbnail(picture), media_type="image/jpeg")


@routes.manage.post("/places/settings")
def configure(service: Served, settings: Settings) -> Settings:
    """Change how places are learned. `neural` is null, or `facebook/dinov2-small` from the model hub."""
    service.collection.places.configure(_permitted(service.collection.places, settings))
    return settings


def _permitted(places: BasePlaces, settings: Settings) -> Settings:
    if settings.neural not in (None, DINOV2) and settings.neural != places.settings().neural:
        raise InputError("A server loads no folder that a client names: run this command on its own folder.")
    return settings


@routes.manage.post("/places/pictures", openapi_extra=RAW_BODY)
async def learn_picture(
    service: Served,
    photo: PhotoBody,
    place: str,
    source: Annotated[str | None, Query(description="Its file's name; it replaces any of that name")] = None,
    time_s: Annotated[float | None, Query(description="Its time, if `source` is a video")] = None,
    stamp: Annotated[str | None, Query(description="Anything that changes when its file does")] = None,
    route: Annotated[str | None, Query(description="The route that it lies on")] = None,
    step: Annotated[int, Query(description="Its order on that route")] = 0,
    lat: Annotated[float | None, Query(description="Its latitude, in place of that in its EXIF")] = None,
    lon: Annotated[float | None, Query(description="Its longitude")] = None,
    keep: Annotated[
        bool, Query(description="Keep the picture that `source` has, and ignore the body")
    ] = False,
    neural: Annotated[
        str | None, Query(description="Describe it as if the setting `neural` were this; empty is null")
    ] = None,
) -> ExampleOutcome:
    """Learn one picture of a place. After the last, `GET /places/tuning` readies the index for queries."""
    position = checked_position(None if lat is None and lon is None else (lat, lon))
    example = Example(None if keep else photo, place, source, time_s, stamp, route, step, position)

    def put() -> ExampleOutcome:
        places = service.collection.places
        settings = None if neural is None else _permitted(places, Settings(neural=neural or None))
        return places.put([example], settings=settings)[0]

    return await asyncio.wrap_future(service.adding.submit(put))


@routes.manage.post("/places/stamps")
def get_stamps(service: Served, sources: Annotated[list[str], Body(embed=True)]) -> dict[str, str]:
    """Return the stamps of those of these files that have been learned."""
    return service.collection.places.stamps(sources)


@routes.manage.post("/places/removals")
def remove_places(
    service: Served,
    names: Annotated[list[str], Body()],
    pictures: Annotated[tuple[StrictInt, ...], Body(description="The ids of single pictures to forget")] = (),
) -> dict[str, int]:
    """Forget places, or whole routes. If one is unknown, none goes."""
    return {"pictures": service.collection.places.remove_names(names, pictures)}
