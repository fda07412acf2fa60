"""Sending uploads in batches, which a server describes on all its cores and commits at once."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import BinaryIO

from seenit.client.photos import open_photo
from seenit.client.transport import Transport
from seenit.errors import InputError
from seenit.ingest.preparing import chunks
from seenit.ingest.sources import checked
from seenit.media.files import naming, path_text, printable, renamed
from seenit.records.items import Outcome, Upload

BATCH_BYTES = 8_000_000  # a larger photo travels alone
_FIELDS = (
    *("source", "label", "metadata", "position", "item", "digest", "stamp"),
    *("uid", "picture", "into", "outline", "detail"),
)


@dataclass(frozen=True)
class Parcel:
    """A checked upload, with its size."""

    upload: Upload
    size: int  # bytes

    @classmethod
    def of(cls, upload: Upload) -> "Parcel":
        upload = checked(upload)
        size = len(json.dumps(upload.metadata))
        if upload.photo is None:
            return cls(upload, size)
        with open_photo(upload.photo) as file:
            if path_text(upload.photo) is None:  # keep what was encoded
                upload = replace(upload, photo=file.read())
            return cls(upload, size + file.seek(0, os.SEEK_END))


def send_one(transport: Transport, parcel: Parcel) -> Outcome:
    """Store one upload, or raise the reason why not."""
    with naming(path_text(parcel.upload.photo)):
        return _named(_post(transport, [parcel.upload], strict=True)[0], parcel.upload)


def send_all(transport: Transport, parcels: Sequence[Parcel]) -> list[Outcome]:
    """Store uploads in order, with an outcome each."""
    groups = chunks(parcels, lambda parcel: parcel.size, len(parcels), BATCH_BYTES)
    return [outcome for group in groups for outcome in _send(transport, [each.upload for each in group])]


def _send(transport: Transport, uploads: list[Upload]) -> list[Outcome]:
    try:
        outcomes = _post(transport, uploads, strict=False)
    except InputError as error:  # nothing was stored: a file has gone, or is past the server's limit
        if len(uploads) > 1:
            return [outcome for upload in uploads for outcome in _send(transport, [upload])]
        outcomes = [Outcome("skipped", uploads[0].source, label=uploads[0].label, cause=str(error))]
    return [_named(outcome, upload) for upload, outcome in zip(uploads, outcomes, strict=True)]


def _named(outcome: Outcome, upload: Upload) -> Outcome:
    cause, note = (
        each and printable(renamed(each, path_text(upload.photo))) for each in (outcome.cause, outcome.note)
    )
    return replace(outcome, cause=cause, note=note)


def _post(transport: Transport, uploads: list[Upload], strict: bool) -> list[Outcome]:
    with ExitStack() as stack:
        files: list[BinaryIO] = []
        entries = []
        for upload in uploads:
            entries.append(
                {name: getattr(upload, name) for name in _FIELDS} | {"origin": vars(upload.origin)}
            )
            if upload.photo is not None:
                entries[-1]["photo"] = len(files)
                files.append(stack.enter_context(open_photo(upload.photo)))
        parts = [("photos", ("photo", file)) for file in files]
        form = {"entries": json.dumps(entries), "strict": strict}
        return transport.order(list[Outcome], "batches", data=form, files=parts)
