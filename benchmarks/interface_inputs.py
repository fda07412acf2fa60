"""The files and collections that `benchmarks.interfaces` times. Each is made once, and kept in a folder."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import av
import numpy as np
import pillow_heif
from PIL import Image, ImageOps

import seenit
from benchmarks.common import distractors, photo_set
from benchmarks.footage import BOOK
from seenit.codes.views import describe
from seenit.media.photos import read_photo
from seenit.media.video import Video
from seenit.records.items import Upload
from seenit.store.uploads import Described

MANY = 10_000  # tiny files, and single changes: half of them adds, half removes
CLIP_FRAMES = 90
_HUGE_SIDE = 8064  # pixels, as a 48-megapixel phone writes
_TINY_SIDE = 32
_STAYING = 200  # of the items that come and go, in the collection at one time


@dataclass(frozen=True)
class Inputs:
    photos: dict[str, Path]  # one photo of a building in several forms, by their names in the table
    position: tuple[float, float]  # where it was taken
    tiny: Path
    fewer_tiny: Path
    clips: dict[str, Path]
    cover: Path  # of the book in the clips
    tracks: dict[str, Path]
    vectors: dict[str, Path]
    vector_queries: Path
    usual: Path  # a collection that uses every feature
    worn: Path  # the same after many single changes, and with the larger file of tracks


def inputs_in(cache: Path, data: Path) -> Inputs:
    def made(name: str, write: Callable[[Path], object]) -> Path:
        if not (path := cache / name).exists():
            write(draft := cache / f"draft-{name}")
            draft.rename(path)
        return path

    cache.mkdir(parents=True, exist_ok=True)
    query, vehicles = photo_set(data, "stockholm", "queries")[0], data / "tracks" / "vehicles.csv"
    cover = min((data / BOOK).with_name("refs").rglob("*.jpg"))
    traffic = made("traffic.csv", partial(_write_tenfold, vehicles))
    return Inputs(
        photos={
            "small JPEG": query.path,
            "48 MP JPEG": made("huge.jpg", lambda path: _enlarged(query.path).save(path, quality=92)),
            "48 MP HEIC": made("huge.heic", partial(_write_heic, query.path)),
        },
        position=query.position,
        tiny=made("tiny", partial(_write_tiny, data, MANY)),
        fewer_tiny=made("fewer-tiny", partial(_write_tiny, data, MANY // 10)),
        clips={
            "3 s at 360p": made("small.mp4", partial(_write_clip, data / BOOK, (640, 360))),
            "3 s at 4K": made("4k.mp4", partial(_write_clip, data / BOOK, (3840, 2160))),
        },
        cover=cover,
        tracks={"750 tracks": vehicles, "7,500 tracks": traffic},
        vectors={
            f"{rows:,} × 128": made(f"{rows}.npy", partial(_write_vectors, rows))
            for rows in (20_000, 200_000)
        },
        vector_queries=made("queries.npy", partial(_write_vectors, 100)),
        usual=made("usual", partial(_fill, data, cover, vehicles)),
        worn=made("worn", lambda path: (_fill(data, cover, traffic, path), _wear(data, path))),
    )


def _enlarged(photo: Path) -> Image.Image:
    """Add sensor noise, which gives the file a real one's weight."""
    small = Image.fromarray(read_photo(photo, _HUGE_SIDE).rgb)
    pixels = np.asarray(ImageOps.contain(small, (_HUGE_SIDE, _HUGE_SIDE)))
    noise = np.random.default_rng(0).integers(0, 12, (*pixels.shape[:2], 1), np.uint8)
    return Image.fromarray(np.minimum(pixels, 243) + noise)


def _write_heic(photo: Path, path: Path) -> None:
    """Write tiles of 512 pixels, as phones do."""
    picture = pillow_heif.from_pillow(_enlarged(photo))
    picture.save(path, quality=45, tile_size=512, enc_params={"preset": "ultrafast"})


def _write_tiny(data: Path, count: int, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    photos, rng = distractors(data), np.random.default_rng(0)
    for photo in photos:
        picture = Image.fromarray(read_photo(photo.path, 160).rgb).resize((128, 128))
        for number in range(count // len(photos)):
            x, y = rng.integers(128 - _TINY_SIDE, size=2)
            picture.crop((x, y, x + _TINY_SIDE, y + _TINY_SIDE)).save(
                folder / f"{photo.path.stem}-{number}.jpg"
            )


def _write_clip(source: Path, size: tuple[int, int], path: Path) -> None:
    with Video(source) as video, av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=30, options={"preset": "superfast"})
        stream.width, stream.height = size
        for frame in itertools.islice(video.frames(), CLIP_FRAMES):
            wide = ImageOps.fit(Image.fromarray(frame.photo().rgb), (640, 360))
            container.mux(stream.encode(av.VideoFrame.from_image(wide)))
        container.mux(stream.encode())


def _write_tenfold(tracks: Path, path: Path) -> None:
    rows = np.loadtxt(tracks, delimiter=",", skiprows=1)  # id, frame, x, y
    shift = np.array([rows[:, 0].max() + 1, 0, 1, 1])
    copies = np.concatenate([rows + number * shift for number in range(10)])
    np.savetxt(path, copies, "%d", ",", header="id,frame,x,y", comments="")


def _write_vectors(rows: int, path: Path) -> None:
    np.save(path, np.random.default_rng(rows).standard_normal((rows, 128), np.float32))


def _fill(data: Path, cover: Path, tracks: Path, folder: Path) -> None:
    buildings = data / "stockholm" / "refs.csv"
    with seenit.open(folder) as db:
        db.add([data / "objects" / "refs.csv", buildings, cover, data / BOOK])
        db.landmarks.build()
        db.places.learn(buildings, route=False)
        db.tracks.add(tracks, independent=True)


def _wear(data: Path, folder: Path) -> None:
    """Add and remove ready-made views, each in a transaction of its own."""
    rng, held = random.Random(0), []
    with seenit.Collection(folder, create=True) as db:
        views = [describe(read_photo(each.path, 160), db.model) for each in distractors(data)[:_STAYING]]
        for view in itertools.islice(itertools.cycle(views), MANY // 2):
            unique = replace(view, fingerprint=rng.getrandbits(63))
            held.append(db.commit([Described(Upload(None), [unique])])[0].id)
            if len(held) > _STAYING:
                db.remove(held.pop(rng.randrange(len(held))))
        for item in held:
            db.remove(item)
