"""Sending a video as a query, and asking where things appear."""

import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import httpx

from seenit.client.photos import open_photo
from seenit.client.remote import filter_parameters, search_parameters
from seenit.client.transport import CONNECT_S, Transport
from seenit.client.videos import followed
from seenit.errors import InputError
from seenit.media.files import path_text
from seenit.records.options import SearchRequest
from seenit.records.results import Result
from seenit.video.report_records import ReportPage, ReportRequest

_SMALL_BYTES = 100_000_000
_WHOLE_PROGRAMME = httpx.Timeout(6 * 3600.0, connect=CONNECT_S)


def send_clip(
    transport: Transport,
    video: str | os.PathLike[str] | bytes | BinaryIO,
    request: SearchRequest,
    longest_s: float | None,
    progress: Callable[[float], None] | None = None,
) -> Result:
    started, name = time.perf_counter(), path_text(video)
    params = search_parameters(request) | {"longest_s": longest_s}
    post = partial(transport.call, Result, "POST", timeout=_WHOLE_PROGRAMME)

    def post_large(ticket: str) -> Result:
        return post("clips", params=params | {"ticket": ticket}, files={"video": ("video", file)})

    try:
        with (
            open_photo(video) if isinstance(video, str | os.PathLike | bytes) else nullcontext(video) as file
        ):
            is_small = longest_s is None and file.seek(0, os.SEEK_END) <= _SMALL_BYTES
            if is_small and not (progress and _may_manage(transport)):  # any key may send this
                file.seek(0)
                result = post("search", params=params, content=file.read())
            else:
                result = followed(transport, file, post_large, progress)
    except InputError as error:
        raise type(error)(str(error).replace("The video", name or "The video", 1)) from None
    return replace(result, query=name, ms=1000 * (time.perf_counter() - started))


def _may_manage(transport: Transport) -> bool:
    return "manage" in transport.call(dict[str, Any], "GET", "session")["rights"]


def ask_for_report(transport: Transport, request: ReportRequest) -> ReportPage:
    wanted = {"items": request.items, "videos": request.videos, "after": request.after}
    return transport.order(
        ReportPage, "appearances", params=filter_parameters(request.filter), json=wanted, repeatable=True
    )
