"""The features of a frame, or of a window on it."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import features_of
from seenit.features.surfaces import moved
from seenit.jit.arrays import F32, Bool
from seenit.live.windows import FramePixels, Window
from seenit.media.photos import Photo, read_photo

_FAINT, _NOISE = 10.0, 1.0  # detector responses of faint texture in good light, and of sensor noise
_RANGE = 25  # a dim scene has faint features this many times weaker than its strong ones


@dataclass(frozen=True, eq=False)
class Glance:
    query: Query  # in the window's pixels
    window: Window
    xy: Annotated[F32, 2]  # (N, 2) its features, in the frame
    off_centre: F32  # (N,) their squared distances from its middle, in shares of its sides
    contrasts: F32  # (N,) the logarithm of each one's response, which is 0 for faint texture
    explained: Bool  # (N,) which belong to something known; a look sets these
    covered: Bool  # (N,) and which lie within the outline of one, as those of a thing on top of it do too
    is_close: bool


def photo_of(pixels: FramePixels) -> Photo:
    return read_photo(pixels.grey if pixels.rgb is None else pixels.rgb)


def glance_at(
    pixels: FramePixels, size: tuple[float, float], window: Window, count: int, is_close: bool, model: Model
) -> Glance:
    photo = photo_of(pixels)
    features = features_of(photo, model.recipe, count)
    query = Query.from_features(photo, features, model)
    faint = min(max(np.sort(features.responses)[-20:].sum() / 20 / _RANGE, _NOISE), _FAINT)
    contrasts = np.log(np.maximum(features.responses, 1e-6) / faint).astype(np.float32)
    xy = moved(query.keypoints.xy.copy(), window.frame_from_window)
    across, down = np.abs(xy[:, 0] / size[0] - 0.5), np.abs(xy[:, 1] / size[1] - 0.5)
    outside, off_centre = np.maximum(across, down) > 0.49, (across**2 + down**2).astype(np.float32)
    return Glance(query, window, xy, off_centre, contrasts, outside, np.zeros(len(xy), np.bool_), is_close)
