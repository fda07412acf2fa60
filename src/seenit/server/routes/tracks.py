"""Searching by motion, and the recordings that are searched."""

import asyncio
import contextlib
import hashlib
import shutil
import tempfile
import threading
import uuid
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from fastapi import Body, File, Form, Query, Request, UploadFile
from pydantic import Json

from seenit.errors import InputError
from seenit.media.playback import FootageFile
from seenit.server.footage import add_footage_routes
from seenit.server.routing import Routes, Served, body_limit, upload_name
from seenit.tracks.files import ReadOptions, TrackFile
from seenit.tracks.messages import PlainTrack, TrackSearch
from seenit.tracks.records import Recording, Selection, TrackOptions, TrackResult

routes = Routes("tracks")

MAX_RECORDING_BYTES = 4_000_000_000
MAX_QUERY_BYTES = 64_000_000
_LISTEN_S = 0.25

_shares: dict[str, float] = {}  # of the videos that are being tracked, by job

Uploads = Annotated[
    list[UploadFile], File(description="Video, CSV, MOTChallenge, CVML or GPX: one for each camera")
]
Reading = Annotated[Json[ReadOptions] | None, Form(description='Such as `{"fps": 30, "independent": true}`')]


@routes.search.get("/tracks")
def list_recordings(service: Served) -> list[Recording]:
    """List the recordings, oldest first."""
    return service.collection.tracks.list()


@routes.search.get("/tracks/recording")
def find_recording(
    service: Served,
    id: int | None = None,
    name: Annotated[str, Query(description="Its name, its source or its id")] = "",
) -> Recording:
    """Look up one recording."""
    return service.collection.tracks.find(name if id is None else id)


@routes.manage.post("/tracks", openapi_extra=body_limit(MAX_RECORDING_BYTES))
async def add_recording(
    service: Served,
    request: Request,
    files: Uploads,
    reading: Reading = None,
    sources: Annotated[
        list[str] | None, Form(description="A name of yours for each file. A recording of these is replaced.")
    ] = None,
    job: Annotated[str, Form(max_length=64, description="A name of yours, to ask for its progress by")] = "",
) -> Recording:
    """Add one recording. Sending the same files again replaces it, whatever their names.

    A video is tracked and kept. Hanging up while it is being tracked stops that, and stores nothing.
    """
    key, abandoned = job or uuid.uuid4().hex, threading.Event()

    def report(share: float) -> None:
        if abandoned.is_set():
            raise InputError("The recording was not added, as its sender had stopped waiting.")
        _shares[key] = share

    def add() -> Recording:
        try:
            with _on_disk(files, sources) as saved:
                return service.collection.tracks.put(saved, reading or ReadOptions(), report)
        finally:
            _shares.pop(key, None)

    added = asyncio.wrap_future(service.adding.submit(add))
    try:
        while (await asyncio.wait([added], timeout=_LISTEN_S))[1]:
            if await request.is_disconnected():
                abandoned.set()
    finally:
        abandoned.set()
    return added.result()


@routes.manage.get("/tracks/progress")
async def tracking_progress(job: str) -> float | None:
    """Tell what share of a job's videos has been tracked, from 0 to 1, or null if none is being tracked."""
    return _shares.get(job)


def _video(service: Served, recording: int, number: int) -> FootageFile:
    return service.collection.tracks.video_file(recording, number)


add_footage_routes(routes, "/tracks/{recording}/videos/{number}", _video)


@routes.manage.post("/tracks/removals")
def remove_recording(
    service: Served, recording: Annotated[int, Body()], objects: Annotated[tuple[str, ...], Body()] = ()
) -> Recording:
    """Remove a recording, or only some of its objects, and return what is left of it."""
    return service.collection.tracks.delete(recording, objects)


@routes.search.post("/tracks/samples")
def read_tracks(
    service: Served, selection: Selection, max_points: Annotated[int | None, Body()] = None
) -> list[PlainTrack]:
    """Return stored tracks, thinned to about `max_points` if that is given."""
    return [PlainTrack.of(track) for track in service.collection.tracks.read(selection, max_points)]


@routes.search.post("/tracks/search", openapi_extra=body_limit(MAX_QUERY_BYTES))
async def search_tracks(service: Served, search: TrackSearch) -> TrackResult:
    """Find when things moved like some tracks, a sketch or a stored selection."""
    tracks = service.collection.tracks

    def run() -> TrackResult:
        query = search.query()
        if isinstance(query, Selection):  # by id, so that the server never looks for a client's path
            query = replace(query, recording=tracks.find(query.recording).id)
        return tracks.search(query, **asdict(search.options))

    return await service.compute(run)


@routes.search.post("/tracks/search/files", openapi_extra=body_limit(MAX_QUERY_BYTES))
async def search_by_files(
    service: Served,
    files: Uploads,
    reading: Reading = None,
    options: Annotated[Json[TrackOptions] | None, Form(description='Such as `{"top": 3}`')] = None,
) -> TrackResult:
    """Find when things moved as they do in a file."""
    query = [TrackFile(file.filename or "The upload", await file.read()) for file in files]
    settings = asdict(reading or ReadOptions()) | asdict(options or TrackOptions())
    return await service.compute(service.collection.tracks.search, query, **settings)


@contextlib.contextmanager
def _on_disk(files: list[UploadFile], sources: list[str] | None) -> Iterator[list[TrackFile]]:
    if sources and len(sources) != len(files):
        raise InputError(f"There are {len(sources)} sources for {len(files)} files: give one for each.")
    with tempfile.TemporaryDirectory(prefix="seenit-") as folder:
        saved = []
        for number, file in enumerate(files):
            with (path := Path(folder, str(number))).open("w+b") as copy:
                shutil.copyfileobj(file.file, copy)
                copy.seek(0)
                digest = hashlib.file_digest(copy, "sha256").hexdigest()
            saved.append(TrackFile(sources[number] if sources else upload_name(digest, file.filename), path))
        yield saved
