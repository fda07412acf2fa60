"""Telling apart two items whose features match equally well, by colour and by the parts where they differ."""

from typing import Literal

import cv2
import numpy as np

from seenit.features.geometry import for_opencv
from seenit.jit.arrays import F32, F64, U8
from seenit.media.photos import Photo, read_photo
from seenit.verify.verifier import Match

Resemblance = Literal["first", "second", "neither", "unclear"]  # which of two items a query shows

_DIFFERENT = 9  # grey levels, summed over the channels and divided by 3, that noise and JPEG stay under
_LEAST_PIXELS = 12  # of a thumbnail, that must differ to tell anything
_WHITE_BALANCE = 1.2  # how far a lamp may change one channel against the others
_NEAR = np.ones((3, 3), np.uint8)


def tell_apart(
    photo: Photo, first: Match, first_thumbnail: bytes, second: Match, second_thumbnail: bytes
) -> Resemblance:
    """Say which of two items, placed on the same part of `photo`, it resembles where they differ."""
    a = read_photo(first_thumbnail).rgb
    height, width = a.shape[:2]
    query_from_frame = first.query_from_item @ _scaling(first.reference.codes.size, (width, height))
    second_from_frame = np.linalg.inv(second.query_from_item) @ query_from_frame
    second_region = (0, 0, *second.reference.codes.size)
    b, in_b = _warped(read_photo(second_thumbnail).rgb, second_region, second_from_frame, (width, height))
    query, in_query = _warped(photo.rgb, photo.region, query_from_frame, (width, height))
    shared = cv2.erode(in_b & in_query, _NEAR, iterations=3, borderValue=0) > 0
    if not shared.any():
        return "unclear"
    # Thumbnails sharper than the query would differ from it at every edge.
    query_pixel = (
        photo.region[2] / photo.rgb.shape[1] / np.sqrt(abs(_area_gain(query_from_frame, width, height)))
    )
    blur = float(np.clip(query_pixel, 1.0, 4.0))
    seen = _blurred(query, 1.0)
    lit_a, lit_b = (_relit(_blurred(picture, blur), seen, shared) for picture in (a, b))
    differing = shared & (np.maximum(_gap(lit_a, lit_b), _gap(lit_b, lit_a)) > _DIFFERENT)
    n_differing = np.count_nonzero(differing)
    if n_differing < _LEAST_PIXELS:
        return "unclear"
    off_a, off_b = (np.abs(seen - lit)[differing].mean(1) for lit in (lit_a, lit_b))
    for_a, for_b = np.mean(off_a < 0.6 * off_b), np.mean(off_b < 0.6 * off_a)
    if max(for_a, for_b) > max(0.4, 4 * min(for_a, for_b)):
        return "first" if for_a > for_b else "second"
    return "neither" if n_differing > 0.15 * np.count_nonzero(shared) else "unclear"


def _scaling(target: tuple[float, float], source: tuple[float, float]) -> F64:
    return np.diag([target[0] / source[0], target[1] / source[1], 1])


def _area_gain(homography: F64, width: int, height: int) -> float:
    """Return how much the homography enlarges areas in the middle of a picture."""
    return np.linalg.det(homography) / (homography[2] @ (width / 2, height / 2, 1)) ** 3


def _warped(
    rgb: U8, region: tuple[float, float, float, float], picture_from_frame: F64, size: tuple[int, int]
) -> tuple[U8, U8]:
    """Bring `rgb`, which covers `region` of its picture, into the frame. Return it, and where it reaches."""
    shift = np.array([[1, 0, -region[0]], [0, 1, -region[1]], [0, 0, 1]])
    warp = for_opencv(_scaling((rgb.shape[1], rgb.shape[0]), region[2:]) @ shift @ picture_from_frame)
    if (shrinking := np.sqrt(abs(_area_gain(warp, *size)))) > 1.3:
        rgb = np.asarray(cv2.GaussianBlur(rgb, (0, 0), min(0.4 * shrinking, 5)), np.uint8)
    opaque = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA)
    warped = np.asarray(
        cv2.warpPerspective(opaque, warp, size, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR), np.uint8
    )
    return np.ascontiguousarray(warped[..., :3]), (warped[..., 3] == 255).astype(np.uint8)


def _blurred(picture: np.ndarray, sigma: float) -> F32:
    return np.asarray(cv2.GaussianBlur(picture.astype(np.float32), (0, 0), sigma), np.float32)


def _relit(item: F32, seen: F32, shared: np.ndarray) -> F32:
    """Return the item in the query's light: its haze, white balance and slow changes of brightness."""
    mask = shared.astype(np.uint8)
    (item_mean, item_spread), (seen_mean, seen_spread) = (
        cv2.meanStdDev(rgb, mask=mask) for rgb in (item, seen)
    )
    contrast = (seen_spread.mean() + 1) / (item_spread.mean() + 1)
    lit = item * np.float32(contrast) + np.float32(seen_mean.mean() - contrast * item_mean.mean())
    balance = (seen_mean + 8) / np.maximum(
        contrast * (item_mean - item_mean.mean()) + seen_mean.mean() + 8, 1
    )
    lit *= np.clip(balance, 1 / _WHITE_BALANCE, _WHITE_BALANCE).ravel().astype(np.float32)
    seen_light, item_light = (
        _blurred(
            cv2.resize(
                (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) + 8) * mask, (16, 16), interpolation=cv2.INTER_AREA
            ),
            3,
        )
        for rgb in (seen, lit)
    )
    gain = cv2.resize((seen_light + 1) / np.maximum(item_light + 1, 1), mask.shape[::-1])
    return np.asarray(lit * gain[..., None], np.float32)


def _gap(picture: F32, other: F32) -> F32:
    """Return how far each pixel is outside the range of the other's neighbours, which forgives a slip."""
    outside = np.maximum(np.maximum(cv2.erode(other, _NEAR) - picture, picture - cv2.dilate(other, _NEAR)), 0)
    return np.asarray(cv2.transform(outside, np.full((1, 3), 1 / 3)), np.float32)
