"""Reading photos to 640 pixels on one thread, against the usual ways, and reading a long table."""

import io
import statistics
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from benchmarks.common import arguments, best_ms, photo_set, print_table, timed, use_one_thread
from seenit.media.photos import read_photo
from seenit.media.pixels import fit
from seenit.media.tables import open_table


def with_opencv(data: bytes) -> np.ndarray:
    grey = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    return cv2.resize(grey, fit(grey.shape[::-1], 640), interpolation=cv2.INTER_AREA)


def with_pillow(data: bytes) -> np.ndarray:
    image = Image.open(io.BytesIO(data))
    image.draft("L", fit(image.size, 640))
    image.thumbnail((640, 640), Image.Resampling.BILINEAR)
    return np.asarray(ImageOps.exif_transpose(image))


READERS = {
    "seenit, grey": lambda data: read_photo(data).grey,
    "OpenCV, grey: `imdecode` and `INTER_AREA`": with_opencv,
    "Pillow, grey: `draft` and `thumbnail`": with_pillow,
    "seenit, colour": lambda data: read_photo(data).rgb,
}


def enlarged(data: bytes) -> bytes:
    """Imitate a 12-megapixel photo, with sensor noise to give it a real one's weight."""
    large = cv2.resize(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR), (4032, 3024))
    noisy = cv2.add(large, np.random.default_rng(0).integers(0, 12, large.shape, np.uint8))
    return cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def read_numbers(path: Path) -> int:
    columns = {"id": [], "time": [], "x": [], "y": []}
    with open_table(path, columns) as table:
        return sum(len(np.column_stack([batch.numbers(column) for column in columns])) for batch in table)


def main() -> None:
    data = arguments(__doc__).parse_args().data
    use_one_thread()
    small = [each.path.read_bytes() for each in photo_set(data, "objects", "queries")[::6]]
    columns = []
    for files in (small, [enlarged(file) for file in small[:5]]):
        times = [[best_ms(partial(read, file)) for read in READERS.values()] for file in files]
        columns.append([f"{statistics.median(each):.1f}" for each in zip(*times, strict=True)])
    print_table(["Reader", "800×600 JPEG, ms", "12-megapixel JPEG, ms"], zip(READERS, *columns, strict=True))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tracks.csv")
        path.write_text(
            "id,time,x,y\n" + "".join(f"{n % 99},{n / 25},{n % 1920}.5,{n % 1080}\n" for n in range(10**6))
        )
        rows, ms = timed(partial(read_numbers, path))
    print(f"A table of {rows:,} rows of four numbers: {ms / 1000:.1f} s")


if __name__ == "__main__":
    main()
