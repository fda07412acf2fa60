"""Mangled files give a result or one of seenit's own errors."""

import io
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import seenit
from seenit.codes.model import Model
from seenit.hashing.vector_checks import checked_vectors
from seenit.media.listing import expand
from seenit.media.photos import read_photo
from seenit.media.saving import read_array
from seenit.places.describing import Describer
from seenit.search.rehearsal import find_itself
from seenit.store import upkeep
from seenit.tracks.files import ReadOptions, track_files
from seenit.tracks.reading import read_queries
from tests.landmarks.town import put_up, shot, street
from tests.mangling import flipped, fuzz, fuzz_file
from tests.pictures import picture
from tests.places.inputs import scene, write_scenes

TRACKS = [
    b"id;time;x;y;camera\n1;0,5;1.200,5;3;door\n1;1;4;5;door\n2;1;4;5;hall\n",
    b"track,date,time,lat,lon\nbus,2024-05-31,14:01:05,59.3,18.1\nbus,31.05.2024,2:02 PM,59.4,18.2\n",
    b"timestamp,xc,yc,w,h\n2024-05-31T12:00:00Z,1,2,3,4\n2024-05-31T12:00:01+02:00,1,2,3,4\n",
    b"1,7,9.5,10,2,10,1,1,1\n51,7,1199,14,2,10,1,1,1\n",
    b'<gpx><trk><name>a</name><trkpt lat="5" lon="1"><time>2024-05-31T12:00:00Z</time></trkpt></trk></gpx>',
    b'<d><frame number="0"><objectlist><object id="7"><box xc="1" yc="5" h="9"/></object>'
    b"</objectlist></frame></d>",
]


@pytest.mark.parametrize("original", TRACKS, ids=range(len(TRACKS)))
def test_tracks(tmp_path, original):
    def read(path):
        for query in read_queries(track_files(path), ReadOptions()):
            assert all(np.isfinite(track.samples).all() for track in query.tracks)

    fuzz_file(tmp_path / "tracks.csv", original, read)


def test_lists(tmp_path):
    def read(path):
        for entry in expand([path], "name"):
            assert abs((getattr(entry, "position", None) or (0, 0))[0]) <= 90

    (tmp_path / "a.jpg").touch()
    fuzz_file(
        tmp_path / "list.csv", b'file,label,lat,lon,n\na.jpg,"A, b",59.3,18.1,3\nb.mp4@1:02,,,,\n', read
    )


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
    fuzz_file(tmp_path / "photo", file.getvalue(), read)


def test_hamming_indexes(tmp_path):
    codes, index = np.arange(160, dtype=np.uint8).reshape(20, 8), seenit.HammingIndex(64)
    index.add(codes)
    index.save(path := tmp_path / "codes")

    def read(path):
        assert seenit.HammingIndex.load(path).ids.tolist() == list(range(20))
        loaded = seenit.HammingIndex.load(path, mmap=False)
        assert loaded.search(codes[3:4], 1)[1] == 3
        assert loaded.add(codes[:1]) >= 20

    fuzz_file(path, path.read_bytes(), read, flipped, share=4)


def test_encoders(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(40, 8))
    (itq := seenit.ITQ(8).fit(vectors)).save(path := tmp_path / "itq.npz")

    def read(path):
        assert np.array_equal(seenit.ITQ.load(path).encode(vectors), itq.encode(vectors))

    fuzz_file(path, path.read_bytes(), read)


def test_vector_files(tmp_path):
    np.save(path := tmp_path / "vectors.npy", np.ones((5, 8), np.float32))
    itq = seenit.ITQ(8).fit(np.random.default_rng(0).normal(size=(40, 8)))
    fuzz_file(path, path.read_bytes(), lambda path: itq.encode(checked_vectors(read_array(path), 8)))


def test_model_files(tmp_path):
    small = Model({"local": {"mean": np.arange(8.0)}, "other": {"mean": np.ones(3)}})

    def read(path):
        assert Model.load(path).parts["local"]["mean"].tolist() == list(range(8))

    fuzz_file(tmp_path / "model", small.to_bytes(), read)


def misshapen(arrays, rng):
    """Spoil one array of a file that is otherwise sound, checksums and all."""
    arrays = dict(arrays)
    array = np.atleast_1d(arrays.pop(name := rng.choice(sorted(arrays))))
    spoilt = rng.choice(
        [
            lambda: None,
            lambda: array[1:],
            lambda: array[..., :-16],
            lambda: array.T[None],
            lambda: np.concatenate([array, array]),
            lambda: np.full(array.shape, rng.choice([np.nan, np.inf, "x", 1j])),
            lambda: np.array(rng.choice([-1, 2**40, "x"])),
        ]
    )()
    return arrays if spoilt is None else arrays | {name: spoilt}


def test_the_arrays_of_an_encoder(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(40, 8))
    seenit.ITQ(8).fit(vectors).save(path := tmp_path / "itq.npz")

    def read(arrays):
        np.savez(path, **arrays)
        assert np.isfinite(seenit.ITQ.load(path).project(vectors)).all()

    with np.load(path) as saved:
        original = dict(saved)
    fuzz(original, read, misshapen)


def test_the_arrays_of_a_model(tmp_path):
    parts = Model.shipped().parts

    def read(arrays):
        np.savez(tmp_path / "model.npz", **arrays)
        find_itself(model := Model.load(tmp_path / "model.npz"))
        Describer(model, None).describe(read_photo(scene("discs", 0)))

    arrays = {f"{part}/{name}": array for part in parts for name, array in parts[part].items()}
    fuzz(arrays, read, misshapen, share=0.1)


def one_spoilt(files, rng):
    path = rng.choice(sorted(files))
    return files | {path: flipped(files[path], rng)}


def test_the_index_of_places(local, tmp_path):
    """It is derived, so damage must never change an answer."""
    local.places.learn(write_scenes(tmp_path / "rooms", 3))
    index, tuning = local.places._current()[:2]
    with local.database.read() as connection:
        saved = local.places._saved(connection)
    files = {path: path.read_bytes() for path in (local.database.folder / "places").iterdir()}
    expected = repr((index.names, index.method, index.scale, tuning)), described(index)
    shutil.rmtree(local.database.folder / "places")  # the maps of the old files stay valid
    (local.database.folder / "places").mkdir()
    written = {}

    def read(contents):
        for path, content in contents.items():
            if written.get(path) != content:
                path.write_bytes(content)
                written[path] = content
        if loaded := saved.load():
            index, tuning = loaded
            assert (repr((index.names, index.method, index.scale, tuning)), described(index)) == expected

    def spoilt(files, rng):
        summary = {path: content for path, content in files.items() if path.suffix == ".json"}
        return files | one_spoilt(rng.choice([files, summary]), rng)

    fuzz(files, read, spoilt, share=0.5)


def described(index):
    holders = index, index.layouts, index.language, index.fit
    arrays = (each for holder in holders for each in vars(holder).values() if isinstance(each, np.ndarray))
    return [(each.dtype, each.shape, each.strides) for each in arrays]


def test_segments_and_their_layouts(tmp_path, monkeypatch):
    """A damaged segment is rebuilt, so the answer stays the same."""
    monkeypatch.setattr(upkeep, "TAIL_VIEWS", 1)
    with seenit.open(sound := tmp_path / "sound", create=True) as db:
        put_up(db, street(range(2)))
    (segment,), packet = sound.glob("segments/*"), seenit.encode(shot(1, 5), 1024)
    with closing(sqlite3.connect(sound / "seenit.sqlite")) as connection:
        ((layout,),) = connection.execute("SELECT layout FROM segments")

    def read(parts):
        shutil.copytree(sound, folder := tmp_path / "spoilt")
        try:
            (folder / "segments" / segment.name).write_bytes(parts["file"])
            with closing(sqlite3.connect(folder / "seenit.sqlite")) as connection, connection:
                connection.execute("UPDATE segments SET layout = ?", [parts["layout"].decode("latin-1")])
            with seenit.open(folder) as db:
                assert db.search_packet(packet, near=street([0])[0]).hits[0].label == "house 1"
        finally:
            shutil.rmtree(folder)

    fuzz({"file": segment.read_bytes(), "layout": layout.encode()}, read, one_spoilt, share=0.1)
