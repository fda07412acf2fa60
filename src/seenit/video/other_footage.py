"""Telling a still of other footage, which shares only a logo or a banner, from a thing that is really there.

A fixed camera never shows that its overlays are overlays: in its keyframes, a logo looks like a poster. The
query tells them apart. A picture of a poster shows the poster, whereas a still of another programme lies on
the frame as a frame does, agrees along its top or bottom, and shows something else in the middle. A crop of
such a still agrees in one small place near the rim, and shows something else round it.
"""

from dataclasses import replace

import numpy as np

from seenit.codes.query import Query
from seenit.features.geometry import carry_points
from seenit.jit.arrays import F64, I64, Bool
from seenit.media.pixels import Box
from seenit.verify.placing import Placement
from seenit.video.overlays import on_rim, under

_NEARLY_ALL, _MOST = 0.9, 0.8
_RIM_COVERAGE = 0.4  # with less, a match that lies on any side of the rim has left out the picture
_BAND = 1 / 3  # of the frame's height, at its top and bottom, where logos and banners are put
_FEWEST_EXPECTED, _AGREEING = 4, 0.1  # pairs that the middle should have had, and the share that it must have
_TURN, _STRAY = 0.02, 0.003  # a copy's pairs fit a shift and a zoom within these radians and frame widths
_LOGO = 0.1  # of the frame's area, at most
_OTHER_FEATURES = 8  # round a logo, which show that there is a picture to disagree
_CENTRED, _FILLING, _BOXED = 0.17, 0.3, 0.05  # shares of the query's sides, of its area, and of a box's area
_SAMPLES = (np.indices((8, 8)).reshape(2, -1).T + 0.5) / 8  # spread over a picture, in shares of its sides


def shares_only_overlays(match: Placement, query: Query) -> bool:
    """Say whether the query shows a frame, or a part of one, whose picture is not the keyframe's."""
    return _only_the_rim(match, query) or (_only_a_logo(match, query) and not is_asked_for(match, query))


def is_asked_for(match: Placement, query: Query) -> bool:
    """Say whether the query is a picture of the logo that matched, or a box round it."""
    if _logo_in(match) is None:  # such as a logo in one corner and a clock in another
        return False
    x, y, width, height = part = _matched_part(_shares_in_query(query), match.query_rows, match)
    if width * height >= _FILLING:
        return True
    if max(abs(x + width / 2 - 0.5), abs(y + height / 2 - 0.5)) > _CENTRED:
        return False
    has_little_else = under(_shares_in_query(query), [_grown(part)]).mean() > _MOST
    return bool(has_little_else or (_is_boxed(query) and width * height >= _BOXED))


def boxed_logo(match: Placement, query: Query) -> tuple[Query, I64] | None:
    """Return a box round a logo without its margin, which shows other footage, and the rows that remain."""
    if not (_is_boxed(query) and _logo_in(match) and is_asked_for(match, query)):
        return None
    shares = _shares_in_query(query)
    x, y, width, height = part = _matched_part(shares, match.query_rows, match)
    left, top, across, down = query.region
    rows = np.flatnonzero(under(shares, [part]))
    return replace(
        query[rows], region=(left + x * across, top + y * down, width * across, height * down)
    ), rows


def _is_boxed(query: Query) -> bool:
    return query.region[2] * query.region[3] < _NEARLY_ALL * query.size[0] * query.size[1]


def _logo_in(match: Placement) -> Box | None:
    """Return the part of the frame that matched, if it is small and lies where logos are put."""
    codes = match.reference.codes
    x, y, width, height = part = _matched_part(codes.keypoints.xy / codes.size, match.item_rows, match)
    return (
        part if width * height <= _LOGO and on_rim(np.array([[x + width / 2, y + height / 2]]))[0] else None
    )


def _only_a_logo(match: Placement, query: Query) -> bool:
    if (part := _logo_in(match)) is None or not _is_crop(match, query):
        return False
    stored = match.reference.codes.keypoints.xy / match.reference.codes.size
    beside = ~under(stored, [_grown(part)])
    asked = _in_frame(_shares_in_query(query) * query.region[2:] + query.region[:2], match)
    others = max((beside & _in_query(stored, match, query)).sum(), (~under(asked, [_grown(part)])).sum())
    return bool(
        others >= _OTHER_FEATURES and match.agreement[beside[match.item_rows]].sum() < _AGREEING * others
    )


def _matched_part(shares: np.ndarray, rows: I64, match: Placement) -> Box:
    """Return the box that holds most of the agreement. A few pairs lie elsewhere by chance."""
    low, high = np.quantile(
        shares[rows], [0.07, 0.93], axis=0, weights=match.agreement + 1e-3, method="inverted_cdf"
    )
    return _grown((low[0], low[1], high[0] - low[0], high[1] - low[1]), 0.1)


def _grown(box: Box, share: float = 0.25) -> Box:
    x, y, width, height = box
    return x - share * width, y - share * height, (1 + 2 * share) * width, (1 + 2 * share) * height


def _shares_in_query(query: Query) -> F64:
    """Return the query's keypoints, as it shows them, in shares of its region's sides."""
    xy = query.keypoints.xy * (-1, 1) + (query.size[0], 0) if query.mirrored else query.keypoints.xy
    return (xy - query.region[:2]) / query.region[2:]


def _only_the_rim(match: Placement, query: Query) -> bool:
    codes = match.reference.codes
    stored = codes.keypoints.xy / codes.size
    matched = stored[match.item_rows]
    in_bands = _in_bands(matched).mean() > _NEARLY_ALL
    if not in_bands and not (match.coverage < _RIM_COVERAGE and on_rim(matched).mean() > _NEARLY_ALL):
        return False
    if _in_query(_SAMPLES, match, query).mean() < _MOST and not _is_crop(match, query):
        return False
    if not in_bands:
        return bool(_in_query(np.array([[0.5, 0.5]]), match, query)[0])
    xy = _shares_in_query(query) * query.region[2:] + query.region[:2]
    asked = _in_frame(xy, match)
    strong = np.arange(len(xy)) <= np.median(match.query_rows)  # a keyframe may not have kept the weaker ones
    by_frame = _expected_in_middle(stored, _in_query(stored, match, query), match.item_rows)
    by_query = _expected_in_middle(asked, strong & under(asked, [(0, 0, 1, 1)]), match.query_rows)
    return max(by_frame, by_query) >= _FEWEST_EXPECTED and (~_in_bands(matched)).sum() <= _AGREEING * by_frame


def _in_bands(shares: np.ndarray) -> Bool:
    return np.abs(shares[:, 1] - 0.5) > 0.5 - _BAND


def _in_query(shares: np.ndarray, match: Placement, query: Query) -> Bool:
    """Tell which (N, 2) points, in shares of the frame's sides, the query covers."""
    return under(carry_points(shares * match.reference.codes.size, match.query_from_item), [query.region])


def _in_frame(xy: np.ndarray, match: Placement) -> F64:
    """Carry (N, 2) pixels of the query to shares of the frame's sides."""
    return carry_points(xy, np.linalg.inv(match.query_from_item)) / match.reference.codes.size


def _is_crop(match: Placement, query: Query) -> bool:
    """Say whether the query lies within the frame, only shifted and zoomed, as no photo of a thing does."""
    codes = match.reference.codes
    pairs = query.keypoints.xy[match.query_rows], codes.keypoints.xy[match.item_rows]
    source, target = ((xy - xy.mean(0)) @ np.array([1, 1j]) for xy in pairs)
    zoom = np.vdot(source, target) / np.vdot(source, source)
    upright = abs(np.angle(zoom)) < _TURN and np.median(abs(zoom * source - target)) < _STRAY * codes.size[0]
    spread = _in_frame(_SAMPLES * query.region[2:] + query.region[:2], match)
    return bool(upright and under(spread, [(0, 0, 1, 1)]).mean() > _NEARLY_ALL)


def _expected_in_middle(shares: np.ndarray, counted: Bool, paired: I64) -> float:
    """Return how many of the `counted` features would be paired between the bands, at the rate in them."""
    in_bands = counted & _in_bands(shares)
    return float((counted & ~in_bands).sum() * in_bands[paired].sum() / max(in_bands.sum(), 1))
