"""Pictures and videos that tests make for themselves."""

import functools
import io

import av
import cv2
import numpy as np
from PIL import Image
from skimage import data


@functools.cache
def sample(name):
    """One of scikit-image's photos, as RGB."""
    pixels = getattr(data, name)()
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def _drawn_once(draw):
    cached = functools.lru_cache(maxsize=512)(draw)
    return functools.wraps(draw)(lambda *arguments, **named: cached(*arguments, **named).copy())


@_drawn_once
def cover(seed, size=(360, 500)):
    """A cover of coloured shapes that shares nothing with that of another seed."""
    rng = np.random.default_rng(seed)
    pixels = cv2.resize(rng.integers(40, 220, (9, 7, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for reach in np.geomspace(60, 8, 260):
        corners = rng.uniform(0, size) + rng.uniform(-reach, reach, (4, 2))
        cv2.fillPoly(pixels, [corners.astype(np.int32)], rng.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    return pixels


@_drawn_once
def picture(seed):
    """A 320×240 RGB picture of random shapes, unlike that of any other seed."""
    rng = np.random.default_rng(seed)
    pixels = cv2.resize(rng.integers(0, 256, (6, 8, 3), np.uint8), (320, 240), interpolation=cv2.INTER_CUBIC)
    for _ in range(150):
        corners = rng.integers(0, (320, 240)) + rng.integers(-18, 18, (3, 2))
        cv2.fillConvexPoly(pixels, corners.astype(np.int32), rng.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    return pixels


def jpeg(seed, size=(320, 240), **options):
    buffer = io.BytesIO()
    Image.fromarray(picture(seed)).resize(size).save(buffer, "JPEG", quality=90, **options)
    return buffer.getvalue()


def save(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jpeg(seed))
    return path


def write_video(path, frames):
    """Write 320×240 frames, ten a second."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=320, height=240, bit_rate=4_000_000)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame))))
        container.mux(stream.encode())
    return path
