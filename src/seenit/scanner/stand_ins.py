"""What the WebAssembly module has in place of the code that reads files, or serves other recipes."""

from collections.abc import Sequence
from typing import Any

from seenit.codes.model import Model
from seenit.codes.products import Run, multiply_run
from seenit.codes.query import Query
from seenit.codes.views import features_of
from seenit.features.extract import MAX_FEATURES, Features, extract
from seenit.index.scoring import candidates_for
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import IndexSnapshot, Reference
from seenit.jit.arrays import F32
from seenit.jit.kernels import kernel
from seenit.jit.lanes import Lanes, load, splat
from seenit.media.photos import Photo
from seenit.scanner import live_stand_ins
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


@kernel(inline=True, borrows=True)
def _multiply_narrowly(rows: F32, run: Run, matrix: F32, column: int) -> tuple[Lanes, ...]:
    """WebAssembly's vectors are short, so only two sums fit a CPU's registers."""
    a, b = _multiply_two(rows[run[0]], rows[run[1]], matrix, column)
    c, d = _multiply_two(rows[run[2]], rows[run[3]], matrix, column)
    e, f = _multiply_two(rows[run[4]], rows[run[5]], matrix, column)
    return a, b, c, d, e, f


@kernel(inline=True, borrows=True)
def _multiply_two(first: F32, second: F32, matrix: F32, column: int) -> tuple[Lanes, Lanes]:
    a = b = splat(0)
    for k in range(len(matrix)):
        weights = load(matrix, k * matrix.shape[1] + column)
        a, b = a + splat(first[k]) * weights, b + splat(second[k]) * weights
    return a, b


STAND_INS: dict[Any, Any] = {
    **live_stand_ins.STAND_INS,
    Photo: CameraFrame,
    Model: DeviceModel,
    Judge: DeviceJudge,
    IndexSnapshot: PackedSnapshot,
    Thumbnails: ViewDetails,
    multiply_run: _multiply_narrowly,
    features_of: _features_of,
    candidates_for: _candidates_for,
    with_signature: _unsigned,
    judge_of: _judge_of,
    appearance_of: _appearance_of,
}
