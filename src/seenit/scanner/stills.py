"""The entry points for searching a packed collection with one picture."""

from dataclasses import dataclass
from typing import cast

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.index.snapshot import IndexSnapshot
from seenit.jit.arrays import U8
from seenit.media.photos import MAX_SIDE, Photo
from seenit.records.results import Verdict
from seenit.scanner.details import ViewDetail
from seenit.scanner.frames import CameraFrame
from seenit.scanner.models import DeviceModel
from seenit.scanner.packed import PackedSnapshot
from seenit.search.engine import DEPTH
from seenit.search.finding import find
from seenit.search.parts import decide_by_wholes
from seenit.search.sightings import Sighting
from seenit.verify.judge import judge_of


class AskedPicture:
    """A query, held while the host fetches what its search needs."""

    query: Query

    def __init__(self, query: Query) -> None:
        self.query = query


@dataclass(frozen=True)
class DeviceResult:
    wanted: list[int]  # views whose details must be added before this means anything
    verdict: Verdict
    confidence: float
    hits: list[Sighting]
    related: list[Sighting]


def open_model(data: U8) -> DeviceModel:
    return DeviceModel(data)


def open_snapshot(model: DeviceModel) -> PackedSnapshot:
    return PackedSnapshot(model)


def add_chunk(snapshot: PackedSnapshot, data: U8, is_last: bool) -> None:
    snapshot.add_chunk(data)
    if is_last:
        snapshot.settle()


def add_detail(snapshot: PackedSnapshot, data: U8) -> None:
    snapshot.thumbnail.add(ViewDetail.read(data))


def ask(model: DeviceModel, rgba: U8, width: int, height: int) -> AskedPicture:
    frame = CameraFrame(rgba.reshape(height, width, 4), MAX_SIDE)
    return AskedPicture(Query.in_colour(cast(Photo, frame), cast(Model, model)))


def search(snapshot: PackedSnapshot, asked: AskedPicture) -> DeviceResult:
    snapshot.wanted = snapshot.wanted[:0]
    found = find(asked.query, cast(IndexSnapshot, snapshot), DEPTH)
    decision = decide_by_wholes(found.attempts, judge_of(cast(Model, snapshot.model)), found.query.region)
    hits = [Sighting.of(match, found.query) for match in decision.matches]
    related = [Sighting.of(match, found.query) for match in decision.related]
    return DeviceResult(snapshot.wanted, decision.verdict, decision.confidence, hits, related)
