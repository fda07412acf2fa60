"""Plain operations on 8-bit pixels: depth, size, orientation and transparency."""

import math

import cv2
import numpy as np
from PIL import Image

from seenit.errors import InputError
from seenit.jit.arrays import U8

Box = tuple[float, float, float, float]  # x, y, width, height
Size = tuple[int, int]  # width, height

MOST_GAIN = 2.0  # to which enlarging a photo still brings out features

# EXIF orientation: whether to transpose, and then whether to reverse x and y, to get the upright picture.
_TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def is_deep(image: Image.Image) -> bool:
    """Tell whether samples have more than 8 bits, which Pillow's own conversion would clip to white."""
    return image.mode.startswith(("I", "F"))


def peak_of(samples: np.ndarray) -> float:
    return float(samples.max(initial=0, where=np.isfinite(samples)))


def from_image(image: Image.Image, peak: float | None = None) -> U8:
    """Return a picture of any mode as (h, w) grey, (h, w, 3) RGB or (h, w, 4) RGBA. See `from_array`."""
    if is_deep(image):
        return from_array(np.asarray(image), peak)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def from_array(array: np.ndarray, peak: float | None = None) -> U8:
    """Return grey, RGB or RGBA samples of any depth as 8-bit ones. For a part, give the whole's `peak`."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or array.dtype.kind not in "buif":
        raise InputError(
            f"A picture must be (h, w), (h, w, 3) or (h, w, 4) numbers, not {array.shape} {array.dtype}."
        )
    if array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    samples = np.nan_to_num(array.astype(np.float32), copy=False, posinf=0)
    peak = float(samples.max(initial=0)) if peak is None else peak
    whites = 1, 255, 4095, 65535  # 12 bits often come in 16
    white = next((white for white in whites if peak <= 1.1 * white), peak)
    samples *= 255 / white
    return samples.round().clip(0, 255).astype(np.uint8)


def fit(size: tuple[float, float], max_side: int, most_gain: float = 1.0) -> Size:
    """Return `size`, scaled so that its longest side is `max_side`, but by no more than `most_gain`."""
    scale = min(most_gain, max_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def cut(pixels: U8, window: Box) -> tuple[U8, Box]:
    """Return the pixels that a window touches, uncopied, and where it lies in them."""
    x, y, width, height = window
    part = pixels[int(y) : math.ceil(y + height), int(x) : math.ceil(x + width)]
    return part, (x % 1, y % 1, width, height)


def reduce(pixels: U8, size: Size, window: Box | None = None) -> U8:
    """Resample `window`, which may start and end between pixels, to a new array of `size`, without aliasing.

    OpenCV's area filter is fast only when it halves, so halve, then blur a little and interpolate.
    """
    pixels, (x, y, width, height) = cut(pixels, window or (0, 0, pixels.shape[1], pixels.shape[0]))
    step_x, step_y = width / size[0], height / size[1]
    while min(step_x, step_y) >= 2:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
        x, y, step_x, step_y = x / 2, y / 2, step_x / 2, step_y / 2
    if (x, y, step_x, step_y) == (0, 0, 1, 1) and pixels.shape[1::-1] == size:
        return pixels.copy()
    if (step := max(step_x, step_y)) > 1.25:
        pixels = cv2.GaussianBlur(pixels, (3, 3), 0.45 * math.sqrt(step**2 - 1))  # type: ignore[assignment]
    source_from_output = np.array([[step_x, 0, x + (step_x - 1) / 2], [0, step_y, y + (step_y - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, source_from_output, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[return-value]


def orientation_of(transposed: bool, reverse_x: bool, reverse_y: bool) -> int:
    """Return the EXIF orientation that takes these steps, in this order."""
    return next(each for each, steps in _TURNS.items() if steps == (transposed, reverse_x, reverse_y))


def turned_size(size: Size, orientation: int) -> Size:
    """Return the upright size of a stored picture, or the other way round."""
    return (size[1], size[0]) if _TURNS[orientation][0] else size


def stored_box(box: Box, upright_size: Size, orientation: int) -> Box:
    """Return where a box of the upright picture lies in the stored one."""
    transposed, reverse_x, reverse_y = _TURNS[orientation]
    x, y, width, height = box
    x = upright_size[0] - x - width if reverse_x else x
    y = upright_size[1] - y - height if reverse_y else y
    return (y, x, height, width) if transposed else (x, y, width, height)


def upright(pixels: np.ndarray, orientation: int) -> U8:
    """Apply an EXIF orientation, 1 to 8."""
    transposed, reverse_x, reverse_y = _TURNS[orientation]
    if transposed:
        pixels = cv2.transpose(pixels)
    if reverse_x or reverse_y:
        pixels = cv2.flip(pixels, -1 if reverse_x and reverse_y else int(reverse_x))
    return pixels


def flatten(premultiplied: U8) -> tuple[U8, U8 | None]:
    """Lay (h, w, 4) premultiplied RGBA on white, or on black if that shows far more. Return RGB and alpha."""
    on_black, alpha = cv2.cvtColor(premultiplied, cv2.COLOR_RGBA2RGB), cv2.extractChannel(premultiplied, 3)
    if alpha.min() == 255:
        return np.asarray(on_black), None
    cover = cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB)
    on_white = np.minimum(on_black, cover) + np.invert(cover)
    black, white = (cv2.meanStdDev(each[::2, ::2].reshape(-1, 1))[1].item() for each in (on_black, on_white))
    return np.asarray(on_black if black > 3 * white else on_white), np.asarray(alpha)
