"""Mangled files give a result or one of seenit's own errors. SEENIT_FUZZ_EXAMPLES sets how many are tried."""

import contextlib
import io
import os
import random

import numpy as np
import pytest
from PIL import Image

import seenit
from seenit.codes.model import Model
from seenit.errors import SeenitError
from seenit.media.listing import expand
from seenit.media.photos import read_photo
from seenit.tracks.files import ReadOptions, track_files
from seenit.tracks.reading import read_queries
from tests.pictures import picture

EXAMPLES = int(os.environ.get("SEENIT_FUZZ_EXAMPLES", "60"))
SPLINTERS = [
    *(bytes([byte]) for byte in b"\0\xff\"',;\t\r\n:./\\-<>&#e@"),
    *(text.encode() for text in ("nan", "inf", "1e308", "-0", "9" * 30, "²", "٣", "\u2028", "~", "x" * 300)),
    b"\xff\xff\xff\x7f",
]
TRACKS = [
    b"id;time;x;y;camera\n1;0,5;1.200,5;3;door\n1;1;4;5;door\n2;1;4;5;hall\n",
    b"track,date,time,lat,lon\nbus,2024-05-31,14:01:05,59.3,18.1\nbus,31.05.2024,2:02 PM,59.4,18.2\n",
    b"timestamp,xc,yc,w,h\n2024-05-31T12:00:00Z,1,2,3,4\n2024-05-31T12:00:01+02:00,1,2,3,4\n",
    b"1,7,9.5,10,2,10,1,1,1\n51,7,1199,14,2,10,1,1,1\n",
    b'<gpx><trk><name>a</name><trkpt lat="5" lon="1"><time>2024-05-31T12:00:00Z</time></trkpt></trk></gpx>',
    b'<d><frame number="0"><objectlist><object id="7"><box xc="1" yc="5" h="9"/></object>'
    b"</objectlist></frame></d>",
]


def mangled(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        size = len(data) + 1
        at = rng.choice(
            [rng.randrange(size), rng.randrange(min(size, 200)), size - 1 - rng.randrange(min(size, 200))]
        )
        new = rng.choice([rng.choice(SPLINTERS), rng.randbytes(1), b"", data[at : at + 9] * 2])
        data[at : at + rng.choice([0, 1, len(new), len(new), 12])] = new
    return bytes(data)


def fuzz(path, original, read):
    path.write_bytes(original)
    read(path)
    rng = random.Random(0)
    for _ in range(EXAMPLES):
        path.write_bytes(mangled(original, rng))
        with contextlib.suppress(SeenitError):
            read(path)


@pytest.mark.parametrize("original", TRACKS, ids=range(len(TRACKS)))
def test_tracks(tmp_path, original):
    def read(path):
        for query in read_queries(track_files(path), ReadOptions()):
            assert all(np.isfinite(track.samples).all() for track in query.tracks)

    fuzz(tmp_path / "tracks.csv", original, read)


def test_lists(tmp_path):
    def read(path):
        for entry in expand([path], "name"):
            assert abs((getattr(entry, "position", None) or (0, 0))[0]) <= 90

    (tmp_path / "a.jpg").touch()
    fuzz(tmp_path / "list.csv", b'file,label,lat,lon,n\na.jpg,"A, b",59.3,18.1,3\nb.mp4@1:02,,,,\n', read)


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "PPM"])
def test_photos(tmp_path, kind):
    def read(path):
        photo = read_photo(path)
        assert photo.rgb.shape[:2] == photo.grey.shape
        assert photo.position is None or abs(photo.position[0]) <= 90

    exif, file = Image.Exif(), io.BytesIO()
    exif[274], exif[34853] = 6, {1: "N", 2: (59, 1, 2), 3: "E", 4: (18, 1, 2)}
    Image.fromarray(picture(0)[:24, :32]).save(file, kind, exif=exif.tobytes())
    fuzz(tmp_path / "photo", file.getvalue(), read)


def test_hamming_indexes(tmp_path):
    codes, index = np.arange(160, dtype=np.uint8).reshape(20, 8), seenit.HammingIndex(64)
    index.add(codes)
    index.save(path := tmp_path / "codes")

    def read(path):
        assert np.array_equal(seenit.HammingIndex.load(path, mmap=False).get([3]), codes[3:4])

    fuzz(path, path.read_bytes(), read)


def test_encoders(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(40, 8))
    (itq := seenit.ITQ(8).fit(vectors)).save(path := tmp_path / "itq.npz")

    def read(path):
        assert np.array_equal(seenit.ITQ.load(path).encode(vectors), itq.encode(vectors))

    fuzz(path, path.read_bytes(), read)


def test_models(tmp_path):
    small = Model({"local": {"mean": np.arange(8.0)}, "look": {"mean": np.ones(3)}})

    def read(path):
        assert Model.load(path).parts["local"]["mean"].tolist() == list(range(8))

    fuzz(tmp_path / "model", small.to_bytes(), read)
