"""Sending a video, and following its upload and the server's work on it while the answer is awaited."""

import json
import os
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO, TypeVar

from seenit.client.photos import open_photo
from seenit.client.remote import joined
from seenit.client.transport import Transport
from seenit.errors import SeenitError
from seenit.ingest.sources import checked
from seenit.records.items import Outcome, Upload

_POLL_S = 2.0
_SENDING = 0.25  # of the progress, which then goes on with the server's work

Answer = TypeVar("Answer")


def send_video(transport: Transport, upload: Upload) -> Outcome:
    upload = checked(upload)
    with upload.video or open_photo(upload.photo or b"") as file:
        return followed(transport, file, partial(_post, transport, upload, file), upload.watch)


def followed(
    transport: Transport,
    file: BinaryIO,
    post: Callable[[str], Answer],
    progress: Callable[[float], None] | None,
) -> Answer:
    """Call `post` with a new ticket, and tell of how far it has sent `file` and the server has read it."""
    answer, ticket = Future[Answer](), secrets.token_hex(16)

    def send() -> None:
        try:
            answer.set_result(post(ticket))
        except Exception as error:
            answer.set_exception(error)

    size = max(1, file.seek(0, os.SEEK_END))
    file.seek(0)
    threading.Thread(target=send, daemon=True).start()  # so that Ctrl+C need not wait for the server
    while not wait([answer], _POLL_S).done:
        if progress:
            sent = file.tell() / size
            progress(_SENDING * sent + (1 - _SENDING) * (sent >= 1 and _indexed(transport, ticket)))
    return answer.result()


def _post(transport: Transport, upload: Upload, file: BinaryIO, ticket: str) -> Outcome:
    fields = {
        "source": upload.source,
        "label": upload.label,
        "metadata": json.dumps(upload.metadata),
        "position": joined(upload.position),
        "item": upload.item,
        "stamp": upload.stamp,
        "origin": json.dumps(vars(upload.origin)),
        "uid": upload.uid,
        "into": upload.into,
    }
    form = {name: value for name, value in fields.items() if value is not None}
    files = {"video": ("video", file)}
    return transport.order(Outcome, "videos", params={"ticket": ticket}, data=form, files=files)


def _indexed(transport: Transport, ticket: str) -> float:
    with suppress(SeenitError):  # it has not begun, or has just ended
        return transport.call(dict[str, Any], "GET", f"videos/{ticket}")["share"]
    return 0.0
