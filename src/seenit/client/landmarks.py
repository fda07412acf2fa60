"""The landmarks of a served collection. Photos are described here, and only the short messages travel."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

from seenit.client import downloads
from seenit.client.remote import joined
from seenit.client.transport import Transport
from seenit.landmarks.base import BaseLandmarks, BuildProgress
from seenit.landmarks.records import Bounds, BuildReport, LandmarkOptions, Region, Reply, Spot

if TYPE_CHECKING:
    from seenit.codes.model import Model


class RemoteLandmarks(BaseLandmarks):
    def __init__(self, transport: Transport, model: Callable[[], "Model"]) -> None:
        super().__init__(model)
        self._transport = transport

    def run_build(
        self, region_size: int | None, afresh: bool, jobs: int | None, progress: BuildProgress | None
    ) -> BuildReport:
        params = {"region_size": region_size, "afresh": afresh}
        return self._transport.order(BuildReport, "landmarks/build", params=params)

    def regions(self) -> list[Region]:
        return self._transport.call(list[Region], "GET", "landmarks/regions")

    def spots(self, bounds: Bounds | None = None) -> list[Spot]:
        return self._transport.call(list[Spot], "GET", "landmarks/spots", params={"bounds": joined(bounds)})

    def exchange(self, packet: bytes, top: int = LandmarkOptions.top) -> Reply:
        return self._transport.ask(Reply, "landmarks/messages", params={"top": top}, content=packet)

    def codebook(self, tag: int, form: str, bits: int | None = None) -> bytes:
        path = f"landmarks/codebooks/{operator.index(tag)}"
        packet = self._transport.send("GET", path, params={"form": form, "bits": bits})
        downloads.keep(self._name_of(tag, form, bits), packet)
        return packet

    def kept_codebook(self, tag: int, form: str, bits: int | None = None) -> bytes | None:
        return downloads.recall(self._name_of(tag, form, bits))

    def _name_of(self, tag: int, form: str, bits: int | None) -> str:
        """The server names the tags that are current, so a stale codebook is never looked for."""
        return f"codebook {self._transport.url} {tag} {form} {bits}"
