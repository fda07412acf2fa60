"""Checking a placement where the query has pixels and the view has none, as on a live device.

The query is described right where each of the view's features should be, which does not depend on the
detector finding it again.
"""

import numpy as np

from seenit.codes.vocabulary import Vocabulary
from seenit.features.geometry import carry_frames, scales_of
from seenit.features.patches import describe_patches
from seenit.features.pyramid import Pyramid
from seenit.jit.arrays import F32
from seenit.media.photos import Box
from seenit.verify.evidence import N_SPREAD, SPREAD, agreement_of, measure_spread
from seenit.verify.measures import AGAINST, EITHER, FOR, Measures, prefixed
from seenit.verify.placing import Placement, ViewFeatures, halves_of, unit_from

_PROBES = 192  # about so many of a view's features are probed
_QUANTILES = np.array([0.1, 0.3, 0.5, 0.75, 0.97])

PROBES: Measures = {
    **prefixed("probed", SPREAD),
    "probed_evidence": FOR,
    **{f"cosine_{share}": FOR for share in _QUANTILES[:-1]},
    "crispness": EITHER,  # where some parts agree as only the same print does, the others should too
    "gap": AGAINST,
}
_N_PROBES = len(PROBES)


def probe(
    placement: Placement, view: ViewFeatures, pyramid: Pyramid, region: Box, vocabulary: Vocabulary
) -> F32 | None:
    """Return the `PROBES` measures, unless too little of the view lies in the query's `region`."""
    frames = carry_frames(view.frames, placement.query_from_item)
    scales, (x, y, width, height) = scales_of(frames), region
    across = width / 2 - np.abs(frames[:, 0] - (x + width / 2))
    down = height / 2 - np.abs(frames[:, 1] - (y + height / 2))
    visible = np.flatnonzero((np.minimum(across, down) > 2 * scales) & (scales > 0.8 * pyramid.zoom))
    if len(visible) < 3:
        return None
    rows = visible[:: max(1, round(len(visible) / _PROBES))]
    cosines = (vocabulary.project(describe_patches(pyramid, frames[rows])) * view.vectors[rows]).sum(1)
    agreement, size = agreement_of(cosines, view.commonness[rows]), view.reference.codes.size
    measures = np.empty(_N_PROBES, np.float32)
    centred = carry_frames(view.frames[rows], unit_from(view.reference.codes.region))
    measure_spread(centred, halves_of(size), agreement, np.ones(len(rows), np.bool_), measures)
    quantiles = np.sort(cosines)[(_QUANTILES * len(rows)).astype(np.intp)]
    measures[N_SPREAD], measures[N_SPREAD + 1 : -1] = view.evidence(rows, agreement), quantiles
    measures[-1] = quantiles[-1] - quantiles[0]
    return measures
