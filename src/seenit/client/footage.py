"""The footage of a served collection."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from seenit.client.transport import SLOW_ANSWER, RemoteCapability, Transport
from seenit.errors import NotFoundError
from seenit.footage.base import BaseFootage
from seenit.footage.records import Excerpt, ExportFormat, FollowRequest, FrameOutline
from seenit.media.playback import Playback
from seenit.records.options import checked_id


class RemoteFootage(RemoteCapability, BaseFootage):
    def about(self, item_id: int) -> Playback:
        return self._transport.call(Playback, "GET", f"items/{checked_id(item_id)}/footage")

    def write_clip(self, excerpt: Excerpt, target: BinaryIO) -> None:
        times = {"start_s": excerpt.start_s, "end_s": excerpt.end_s}
        _receive(self._transport, f"items/{excerpt.id}/clip", target, times)

    def run_export(self, excerpts: Sequence[Excerpt], format: ExportFormat) -> bytes:
        wanted = [asdict(each) for each in excerpts]
        return self._transport.send("POST", f"footage/export/{format}", json=wanted, repeatable=True)

    def run_follow(self, item_id: int, request: FollowRequest) -> list[FrameOutline]:
        return self._transport.ask(list[FrameOutline], f"items/{item_id}/outlines", json=asdict(request))


def download(
    transport: Transport, route: str, path: str | os.PathLike[str], params: Mapping[str, Any] | None = None
) -> None:
    """Save what a route sends, whole or not at all."""
    from seenit.media.saving import replacing

    with replacing(path) as file:
        _receive(transport, route, file, params)


def fetch_kept(transport: Transport, digest: str, target: Path) -> bool:
    """Download a kept video for a backup, and say whether the server had it."""
    try:
        download(transport, f"footage/files/{digest}", target)
    except NotFoundError:
        return False
    return True


def _receive(transport: Transport, route: str, target: BinaryIO, params: Mapping[str, Any] | None) -> None:
    with transport.stream("GET", route, params=params, timeout=SLOW_ANSWER) as reply:
        target.writelines(reply.iter_bytes())
