"""What the WebAssembly module has in place of the code that reads files, or serves other recipes."""

from collections.abc import Sequence
from typing import Any

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import features_of
from seenit.features.extract import MAX_FEATURES, Features, extract
from seenit.index.scoring import candidates_for
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import IndexSnapshot, Reference
from seenit.media.photos import Photo
from seenit.scanner.frames import CameraFrame
from seenit.scanner.models import DeviceJudge, DeviceModel, DeviceRecipe
from seenit.scanner.packed import PackedSnapshot, ViewDetails
from seenit.search.compact import with_signature
from seenit.verify.cells import Appearance
from seenit.verify.comparison import Thumbnails, appearance_of
from seenit.verify.judge import Judge, judge_of


def _features_of(frame: CameraFrame, recipe: DeviceRecipe, count: int = MAX_FEATURES) -> Features:
    return extract(frame.grey, frame.region, count)


def _candidates_for(
    query: Query, snapshot: PackedSnapshot, count: int, without: Sequence[int] = ()
) -> list[CandidateView]:
    return snapshot.shortlist(query, count, without)


def _unsigned(
    candidates: list[CandidateView], query: Query, snapshot: PackedSnapshot, count: int
) -> list[CandidateView]:
    return candidates


def _judge_of(model: DeviceModel) -> DeviceJudge:
    return model.judge


def _appearance_of(reference: Reference, details: ViewDetails | None) -> Appearance | None:
    detail = None if details is None else details.use(reference.view.id)
    return None if detail is None else detail.appearance


STAND_INS: dict[Any, Any] = {
    Photo: CameraFrame,
    Model: DeviceModel,
    Judge: DeviceJudge,
    IndexSnapshot: PackedSnapshot,
    Thumbnails: ViewDetails,
    features_of: _features_of,
    candidates_for: _candidates_for,
    with_signature: _unsigned,
    judge_of: _judge_of,
    appearance_of: _appearance_of,
}
