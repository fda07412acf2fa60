"""Sending a video as a query, and asking where things appear."""

import os
import time
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, BinaryIO

import httpx

from seenit.client.photos import open_photo
from seenit.client.remote import filter_parameters, search_parameters
from seenit.client.transport import CONNECT_S, Transport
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
) -> Result:
    started, name = time.perf_counter(), path_text(video)
    params = search_parameters(request) | {"longest_s": longest_s}
    body: dict[str, Any]
    try:
        with (
            open_photo(video) if isinstance(video, str | os.PathLike | bytes) else nullcontext(video) as file
        ):
            if longest_s is None and file.seek(0, os.SEEK_END) <= _SMALL_BYTES:  # which any key may send
                file.seek(0)
                path, body = "search", {"content": file.read()}
            else:
                path, body = "clips", {"files": {"video": ("video", file)}}
            result = transport.call(Result, "POST", path, params=params, timeout=_WHOLE_PROGRAMME, **body)
    except InputError as error:
        raise type(error)(str(error).replace("The video", name or "The video", 1)) from None
    return replace(result, query=name, ms=1000 * (time.perf_counter() - started))


def ask_for_report(transport: Transport, request: ReportRequest) -> ReportPage:
    wanted = {"items": request.items, "videos": request.videos, "after": request.after}
    return transport.order(
        ReportPage, "appearances", params=filter_parameters(request.filter), json=wanted, repeatable=True
    )
