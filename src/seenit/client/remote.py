"""A collection behind `seenit serve`."""

import json
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from seenit.client.photos import open_photo
from seenit.client.transport import SLOW_ANSWER, Transport
from seenit.collection.base import BaseCollection, construct
from seenit.collection.searching import Clip, OnClipShare
from seenit.media.files import naming, path_text
from seenit.records.forecasts import Forecast
from seenit.records.groups import GroupingProgress, ItemAlignment, ItemGroup
from seenit.records.items import Changes, CheckReport, Info, Item, Outcome, Page, Upload
from seenit.records.keeping import Facet, MergeReport, Removal
from seenit.records.options import (
    SEARCH_OPTIONS,
    Filter,
    PageRequest,
    SearchRequest,
    checked_changes,
    checked_id,
    checked_ids,
    checked_lookup,
)
from seenit.records.packs import OnPacked
from seenit.records.rereading import RereadReport, RereadRequest
from seenit.records.results import Result
from seenit.records.steps import Steps
from seenit.system.folders import DATABASE_FILE, drafted
from seenit.system.kept_files import copy_kept
from seenit.video.records import Timeline
from seenit.video.report_records import ReportPage, ReportRequest

if TYPE_CHECKING:
    from seenit.client.batches import Parcel
    from seenit.client.live import SocketLink
    from seenit.codes.model import Model
    from seenit.media.photos import PhotoSource
    from seenit.packing.layout import PackedFile


class RemoteCollection(BaseCollection):
    """A served collection, with the results and errors of a folder. See `seenit.open`."""

    def __init__(self, url: str, key: str | None = None) -> None:
        self.transport = Transport(url, key)
        self._model: Model | None = None

    def __repr__(self) -> str:
        return f"RemoteCollection({self.transport.url!r})"

    @property
    def model(self) -> "Model":
        from seenit.client.models import model_with

        if self._model is None:
            self._model = model_with(self.info().model, self.transport)
        return self._model

    def _open_capability(self, name: str) -> Any:
        offered = {"transport": self.transport, "model": lambda: self.model}
        return construct(f"seenit.client.{name}", f"Remote{name.title()}", **offered)

    @property
    def source_prefix(self) -> str:
        return self.transport.source_prefix

    def prepare(self, upload: Upload) -> "Parcel | Outcome":
        from seenit.client.batches import Parcel
        from seenit.client.videos import send_video
        from seenit.ingest.sources import holds_video

        return send_video(self.transport, upload) if holds_video(upload) else Parcel.of(upload)

    def commit(self, prepared: Sequence["Parcel"]) -> list[Outcome]:
        from seenit.client.batches import send_all

        return send_all(self.transport, prepared)

    def put(self, upload: Upload) -> Outcome:
        from seenit.client.batches import send_one

        prepared = self.prepare(upload)
        return prepared if isinstance(prepared, Outcome) else send_one(self.transport, prepared)

    def run_search(self, photo: "PhotoSource", request: SearchRequest) -> Result:
        started, name = time.perf_counter(), path_text(photo)
        params = search_parameters(request)
        with open_photo(photo) as file, naming(name):
            content = file.read()
            result = self.transport.ask(Result, "search", params=params, content=content)
        return replace(result, query=name, ms=1000 * (time.perf_counter() - started))

    def run_moment(self, item_id: int, time_s: float, request: SearchRequest) -> Result:
        params = search_parameters(request) | {"time_s": time_s}
        return self.transport.ask(Result, f"{_item_path(item_id)}/search", params=params)

    def run_clip(
        self,
        video: Clip,
        request: SearchRequest,
        longest_s: float | None = None,
        progress: OnClipShare | None = None,
    ) -> Result:
        from seenit.client.clips import send_clip

        return send_clip(self.transport, video, request, longest_s, progress)

    def run_report(self, request: ReportRequest) -> ReportPage:
        from seenit.client.clips import ask_for_report

        return ask_for_report(self.transport, request)

    def run_groups(self, wanted: Filter) -> Iterator[GroupingProgress | ItemGroup]:
        from seenit.client.groups import stream_groups

        return stream_groups(self.transport, filter_parameters(wanted))

    def run_forecast(self, wanted: Filter, jobs: int | None = None) -> Iterator[Steps | Forecast]:
        from seenit.client.upkeep import stream_forecast

        return stream_forecast(self.transport, filter_parameters(wanted))

    def run_reread(self, request: RereadRequest) -> Iterator[Steps | RereadReport]:
        from seenit.client.upkeep import stream_reread

        return stream_reread(self.transport, request)

    def run_pack(self, wanted: Filter, name: str | None, progress: OnPacked | None) -> Iterator["PackedFile"]:
        from seenit.packing.writing import read_zip

        params = filter_parameters(wanted) | {"name": name}
        with tempfile.TemporaryFile() as file:
            with self.transport.stream("GET", "pack", params=params, timeout=SLOW_ANSWER) as reply:
                file.writelines(reply.iter_bytes())
            yield from read_zip(file)

    def align(self, first: int, second: int) -> ItemAlignment:
        pair = {"first": checked_id(first), "second": checked_id(second)}
        return self.transport.call(ItemAlignment, "GET", "alignment", params=pair)

    def timeline(self, item_id: int) -> Timeline:
        return self.transport.call(Timeline, "GET", f"{_item_path(item_id)}/timeline")

    def run_packet(self, packet: bytes, request: SearchRequest) -> Result:
        from seenit.wire.queries import checked_packet

        started, options = time.perf_counter(), search_parameters(request)
        result = self.transport.ask(Result, "packets", params=options, content=checked_packet(packet))
        return replace(result, ms=1000 * (time.perf_counter() - started))

    def link(self, wanted: Filter) -> "SocketLink":
        from seenit.client.live import SocketLink

        return SocketLink(self.transport, filter_parameters(wanted))

    def lookup(
        self,
        *,
        ids: Sequence[int] = (),
        sources: Sequence[str] = (),
        digests: Sequence[str] = (),
        uids: Sequence[str] = (),
    ) -> list[Item]:
        wanted = checked_lookup(ids, sources, digests, uids)
        return self.transport.ask(list[Item], "lookup", json=wanted)

    def page(self, request: PageRequest) -> Page:
        options = {key: getattr(request, key) for key in ("after", "limit", "newest_first", "kind")}
        options |= filter_parameters(replace(request.filter, text=request.text or request.filter.text))
        return self.transport.call(Page, "GET", "items", params=options)

    def read_facets(self, key: str | None, text: str | None, limit: int) -> list[Facet]:
        return self.transport.call(
            list[Facet], "GET", "facets", params={"key": key, "text": text, "limit": limit}
        )

    def edit_ids(self, ids: Sequence[int], changes: Changes) -> list[Item]:
        wanted = {"ids": checked_ids(ids), "changes": checked_changes(changes)}
        return self.transport.order(list[Item], "edits", json=wanted)

    def remove_ids(self, ids: Sequence[int]) -> list[Item]:
        wanted = {"ids": checked_ids(ids)}
        return self.transport.order(list[Item], "removals", json=wanted)

    def remove_pictures(self, ids: Sequence[int]) -> list[Item]:
        return self.transport.order(list[Item], "pictures/removals", json={"ids": checked_ids(ids)})

    def move_pictures(self, ids: Sequence[int], to: int | None = None) -> Item:
        wanted = {"pictures": checked_ids(ids), "to": None if to is None else checked_id(to)}
        return self.transport.order(Item, "moves", json=wanted)

    def merge_ids(self, keep: int, others: Sequence[int]) -> MergeReport:
        return self.transport.order(MergeReport, "merges", json={"keep": keep, "others": others})

    def discard(self, items: Sequence[int] = (), pictures: Sequence[int] = ()) -> Removal:
        wanted = {"items": checked_ids(items), "pictures": checked_ids(pictures)}
        return self.transport.order(Removal, "discards", json=wanted)

    def restore(self, removal: int) -> list[Item]:
        return self.transport.order(list[Item], f"discards/{checked_id(removal)}/restore")

    def erase(self, removal: int | None = None) -> int:
        path = "discards" if removal is None else f"discards/{checked_id(removal)}"
        return self.transport.call(dict[str, int], "DELETE", path, timeout=SLOW_ANSWER)["erased"]

    def thumbnail(self, item_id: int, view: int | None = None) -> bytes:
        view = None if view is None else checked_id(view)
        return self.transport.send("GET", f"{_item_path(item_id)}/thumbnail", params={"view": view})

    def info(self) -> Info:
        return self.transport.call(Info, "GET", "info")

    def check(self) -> CheckReport:
        return self.transport.order(CheckReport, "check", repeatable=True)

    def backup(self, destination: str | os.PathLike[str], *, footage: bool = True) -> None:
        from seenit.client.footage import fetch_kept

        with drafted(destination) as draft:
            with (
                self.transport.stream("GET", "backup", timeout=SLOW_ANSWER) as reply,
                (draft / DATABASE_FILE).open("wb") as file,
            ):
                file.writelines(reply.iter_bytes())
            if footage:
                copy_kept(draft, partial(fetch_kept, self.transport))

    def close(self) -> None:
        self.transport.close()


def joined(numbers: Sequence[float] | None) -> str | None:
    """Write a box or a position as a parameter."""
    return None if numbers is None else ",".join(map(str, numbers))


def search_parameters(request: SearchRequest) -> dict[str, Any]:
    """Defaults are left out, since a server refuses a visitor who so much as names a closed option."""
    options = {
        name: getattr(request, name)
        for name, (_, default, _) in SEARCH_OPTIONS.items()
        if getattr(request, name) != default
    }
    return options | filter_parameters(request.filter) | {"box": joined(request.box)}


def filter_parameters(wanted: Filter) -> dict[str, Any]:
    where = json.dumps(wanted.where) if wanted.where else None
    radius = wanted.near and wanted.radius_m
    return {"where": where, "text": wanted.text, "near": joined(wanted.near), "radius": radius}


def _item_path(item_id: int) -> str:
    return f"items/{checked_id(item_id)}"
