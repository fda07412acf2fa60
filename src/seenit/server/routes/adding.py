"""Adding and replacing photos. A success reply comes only once the item is safe on disk."""

import hashlib
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Annotated, Any, Literal

from fastapi import File, Form, Query, UploadFile
from pydantic import Json

from seenit.errors import InputError
from seenit.ingest.batches import commit_batch
from seenit.ingest.preparing import CHUNK_FILES, chunks
from seenit.media.crops import typed_outline
from seenit.media.locating import archive_in
from seenit.records.items import Origin, Outcome, Polygon, Position, Upload, upload_name
from seenit.records.options import numbers
from seenit.records.outlines import checked_outline
from seenit.server.limits import MAX_JSON_BYTES
from seenit.server.routing import RAW_BODY, PhotoBody, Routes, Served, body_limit, json_object

routes = Routes("adding")

MAX_ARCHIVE_BYTES = 100 * 10**9  # it passes through the system's temporary folder


@dataclass(frozen=True)
class BatchEntry:
    """One photo of a batch.

    It takes the place of `picture`, of the first of `item`, or of the one with this `source`. Otherwise it is
    a new picture: of the item `into`, of the one with this `uid`, or of a new one.
    """

    photo: int | None = None  # its place among the files; null if the item already has this content
    source: str | None = None
    label: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    position: Position | None = None
    item: int | None = None
    digest: str | None = None
    stamp: str | None = None
    origin: Origin = field(default_factory=Origin)
    filename: str | None = None  # if there is no `source`, one is made of this, as for a single photo
    uid: str | None = None
    picture: int | None = None
    into: int | None = None
    outline: Polygon | None = None
    detail: int | None = None


_BOX = "`X,Y,W,H` in pixels: learn only this part"
_OUTLINE = "Or a polygon, such as `[[0,0],[90,0],[45,60]]`"


def _cut(box: str | None, outline: str | None) -> Polygon | None:
    return checked_outline(typed_outline(outline), numbers(box or None, "`box`", "X,Y,W,H"))


def _name_of(digest: str, filename: str | None, cut: Polygon | None, item: int | None = None) -> str:
    """One photo may show several things, so each part of it, and each item's copy, has a name of its own."""
    if cut is not None or item is not None:
        digest = hashlib.sha256(f"{digest} {cut} {item}".encode()).hexdigest()
    return upload_name(digest, filename)


@routes.manage.post("/items", openapi_extra=body_limit())
def add_item(
    service: Served,
    photo: UploadFile,
    label: Annotated[str | None, Form()] = None,
    metadata: Annotated[str, Form(description="A JSON object")] = "{}",
    position: Annotated[str | None, Form(description="`LAT,LON`; by default the photo's own")] = None,
    source: Annotated[
        str | None, Form(description="A name of yours for the photo. An item that has it is replaced.")
    ] = None,
    overwrite: Annotated[bool, Form(description="Undo the edits of an item that was sent before")] = False,
    uid: Annotated[str | None, Form(description="Photos with one uid are pictures of one item")] = None,
    item: Annotated[int | None, Form(description="The id of an item to add the photo to")] = None,
    box: Annotated[str | None, Form(description=_BOX)] = None,
    outline: Annotated[str | None, Form(description=_OUTLINE)] = None,
    detail: Annotated[
        int | None, Form(description="Parts as small as this, in pixels, must be found")
    ] = None,
) -> Outcome:
    """Add one photo. Sending it again adds nothing, and applies only what differs from the last time."""
    about = label, json_object(metadata, "metadata"), numbers(position, "`position`", "LAT,LON")

    cut = _cut(box, outline)

    def add() -> Outcome:
        content = photo.file.read()
        digest = hashlib.sha256(content).hexdigest()
        name = source or _name_of(digest, photo.filename, cut, item)
        upload = Upload(
            content, name, *about, digest=digest, uploaded=True, origin=Origin(overwrite=overwrite)
        )
        return service.collection.put(replace(upload, uid=uid, into=item, outline=cut, detail=detail))

    return service.adding.submit(add).result()


@routes.manage.put("/items/{item_id}/photo", openapi_extra=RAW_BODY)
def replace_photo(
    service: Served,
    item_id: int,
    photo: PhotoBody,
    picture: Annotated[int | None, Query(description="Which of its pictures; by default the first")] = None,
    filename: Annotated[str | None, Query(description="What to call the picture from now on")] = None,
    box: Annotated[str | None, Query(description=_BOX)] = None,
    outline: Annotated[str | None, Query(description=_OUTLINE)] = None,
) -> Outcome:
    """Put a photo in the place of one of an item's pictures. The item keeps its id, label and metadata."""
    cut = _cut(box, outline)
    name = _name_of(hashlib.sha256(photo).hexdigest(), filename, cut) if filename else None
    replacing = service.adding.submit(
        service.collection.replace, item_id, photo, picture=picture, outline=cut, name=name
    )
    return replacing.result()


@routes.manage.post("/batches", openapi_extra=body_limit(), form_limits={"max_part_size": MAX_JSON_BYTES})
def add_batch(
    service: Served,
    entries: Annotated[Json[list[BatchEntry]], Form(description="A JSON list that describes each photo")],
    photos: Annotated[list[UploadFile] | None, File()] = None,
    strict: Annotated[bool, Form(description="Add them one by one, and fail at the first bad one")] = False,
) -> list[Outcome]:
    """Add many photos on all cores, in one transaction. One that cannot be used is reported as skipped."""
    collection, files = service.collection, dict(enumerate(photos or ()))
    named = [entry.photo for entry in entries if entry.photo is not None]
    if sorted(named) != list(files):
        raise InputError("Each file of a batch must be the `photo` of exactly one entry, counted from 0.")

    def upload_of(entry: BatchEntry) -> Upload:
        about = {name: value for name, value in vars(entry).items() if name != "filename"}
        upload = Upload(**about, uploaded=True)
        if entry.photo is None:
            return upload
        content = files[entry.photo].file.read()
        if entry.filename and not entry.source:
            digest = hashlib.sha256(content).hexdigest()
            upload = replace(upload, source=upload_name(digest, entry.filename), digest=digest)
        return replace(upload, photo=content)

    def prepare(chunk: list[BatchEntry]) -> list[Any]:
        return service.preparer.prepare_all([upload_of(entry) for entry in chunk])

    def size_of(entry: BatchEntry) -> int:
        return 0 if entry.photo is None else files[entry.photo].size or 0

    if strict:
        return [service.adding.submit(collection.put, upload_of(entry)).result() for entry in entries]
    most = min(len(entries) // service.jobs, CHUNK_FILES)
    prepared = service.adding.map(prepare, chunks(entries, size_of, most))
    outcomes = commit_batch(collection, list(chain.from_iterable(prepared)))
    service.settle_soon()
    return list(outcomes)


@routes.manage.post("/archives", openapi_extra=body_limit(MAX_ARCHIVE_BYTES))
def add_archive(
    service: Served,
    archive: UploadFile,
    label_from: Annotated[
        Literal["name", "folder"] | None, Form(description="For files without a label")
    ] = None,
    uid_from: Annotated[str | None, Form(description="`name`, `folder` or a column of its list")] = None,
    detail: Annotated[
        int | None, Form(description="Parts as small as this, in pixels, must be found")
    ] = None,
    overwrite: Annotated[bool, Form(description="Undo the edits of items that were sent before")] = False,
    ticket: Annotated[
        str | None,
        Query(max_length=64, description="A random text, by which to follow or stop it, as a video"),
    ] = None,
) -> list[Outcome]:
    """Add all that a zip or tar archive holds, as a list in it describes. Sending it again adds nothing.

    Such a list can name only files of the archive.
    """

    def add() -> list[Outcome]:
        report = service.collection.add(
            archive_in(archive.file, archive.filename),
            label_from=label_from,
            uid_from=uid_from or None,
            detail=detail,
            overwrite=overwrite,
            jobs=service.jobs,
            progress=lambda progress: indexing.watch(progress.share),
        )
        return list(report.outcomes)

    with service.watching.indexing(ticket) as indexing:
        return service.adding.submit(add).result()
