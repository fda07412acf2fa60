"""Compact queries, and the live stream. docs/wire-format.md specifies their bytes."""

import asyncio
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

from fastapi import HTTPException, Request, WebSocket, WebSocketDisconnect

from seenit.errors import InputError, RemoteError, SeenitError
from seenit.records.results import Result
from seenit.server.parameters import Filtered, Searching
from seenit.server.problems import Problem
from seenit.server.rates import allowance_of
from seenit.server.routing import RAW_BODY, Routes, Served
from seenit.server.service import Service

if TYPE_CHECKING:
    from seenit.live.links import Link

routes = Routes("live")

_POLL_S = 0.5
_REFUSED = 1008  # the WebSocket status "policy violation"


@routes.search.post("/packets", openapi_extra=RAW_BODY)
async def search_packet(service: Served, http: Request, request: Searching) -> Result:
    """Find the items that a compact query shows. Send the packet as the body."""
    if request.box:
        raise InputError("A packet holds its own box: give `box` when it is encoded.")
    packet = await http.body()
    result = await service.search(service.collection.run_packet, packet, request)
    service.note_scan("packet", packet, request, result)
    return result


@routes.search.websocket("/stream")
async def stream(socket: WebSocket, service: Served, filter: Filtered) -> None:
    """Answer a device's messages. What ends the stream is explained in a text message, as a `Problem`."""
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            await _converse(socket, service, await service.compute(service.collection.link, filter))
        except SeenitError as error:
            await socket.send_json(asdict(Problem.of(service.access.told(error))))
            await socket.close(_REFUSED)
        except HTTPException as refusal:  # its key has been withdrawn
            problem = Problem.of(RemoteError(refusal.detail))
            await socket.send_json(asdict(problem) | {"status": refusal.status_code})
            await socket.close(_REFUSED)


async def _converse(socket: WebSocket, service: Service, link: "Link") -> None:
    allowance = allowance_of(socket)
    while True:
        if allowance and (wait_s := allowance.searches.wait_s()):  # past its limit, a stream only slows down
            await asyncio.sleep(min(wait_s, _POLL_S))
        with suppress(TimeoutError):
            event = await asyncio.wait_for(socket.receive(), _POLL_S)
            if event["type"] == "websocket.disconnect":
                return
            if event.get("bytes") is None:
                raise InputError("A stream's messages are binary, not text.")
            await service.compute(link.send, event["bytes"])
        while (reply := await service.compute(link.receive, False)) is not None:
            await socket.send_bytes(reply)
