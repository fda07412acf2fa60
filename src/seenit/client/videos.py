"""Sending a video, and following its indexing while the server's answer is awaited."""

import json
import threading
from concurrent.futures import Future, wait
from contextlib import suppress

from seenit.client.photos import open_photo
from seenit.client.remote import joined
from seenit.client.transport import Transport
from seenit.collection.base import BaseCollection
from seenit.errors import SeenitError
from seenit.ingest.sources import checked
from seenit.records.items import Outcome, Upload

_POLL_S = 2.0


def send_video(collection: BaseCollection, transport: Transport, upload: Upload) -> Outcome:
    upload, answer = checked(upload), Future[Outcome]()

    def send() -> None:
        try:
            answer.set_result(_post(transport, upload))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=send, daemon=True).start()  # so that Ctrl+C need not wait for the server
    while not wait([answer], _POLL_S).done:
        if upload.watch:
            upload.watch(_share_indexed(collection, upload))
    return answer.result()


def _post(transport: Transport, upload: Upload) -> Outcome:
    fields = {
        "source": upload.source,
        "label": upload.label,
        "metadata": json.dumps(upload.metadata),
        "position": joined(upload.position),
        "item": upload.item,
        "stamp": upload.stamp,
        "origin": json.dumps(vars(upload.origin)),
    }
    form = {name: value for name, value in fields.items() if value is not None}
    with upload.video or open_photo(upload.photo or b"") as file:
        files = {"video": ("video", file)}
        return transport.order(Outcome, "videos", data=form, files=files)


def _share_indexed(collection: BaseCollection, upload: Upload) -> float:
    with suppress(SeenitError):  # another client may remove the item meanwhile
        for item in collection.lookup(sources=[upload.source or ""]):
            timeline = collection.timeline(item.id)
            if not timeline.complete and timeline.duration_s:
                return min(timeline.indexed_s / timeline.duration_s, 1)
    return 0.0
