"""The files and collections that `benchmarks.interfaces` times. Each is made once, and kept in a folder."""

import shutil
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps

import seenit
from benchmarks.archive_inputs import book, mosaic, phone_photo, turned_detail
from benchmarks.clip_inputs import frames_of, write_video
from benchmarks.common import PHOTO_SETS, distractors, photo_set
from benchmarks.footage import BOOK
from seenit.media.photos import read_photo
from seenit.media.tables import write_table
from seenit.records.options import SearchRequest

TIMES = {"usual": 1, "tenfold": 10}
DETAIL = 400  # pixels
_CROSSING = "video/crossing/clip.avi"
_STORED_S, _CLIP_S, _WATCHED_S = 5.0, 3.0, 1.5
_PIXELS = 1.2e6


class Inputs:
    """Everything is `times` its usual size."""

    def __init__(self, data: Path, cache: Path, times: int) -> None:
        self.times, self._data, self._folder = times, data, cache / f"times-{times}"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._building = photo_set(data, "stockholm", "queries")[0]
        self.position = self._building.position
        self.cover = min((data / BOOK).with_name("refs").rglob("*.jpg"))
        self.megapixels = f"{_PIXELS * times / 1e6:g} MP"
        self.stored_s, self.clip_s, self.watched_s = (times * s for s in (_STORED_S, _CLIP_S, _WATCHED_S))
        self.n_files, self.n_queries, self.n_pages = 10 * times, 5 * times, 2 * times
        self.n_scans, self.n_tracks, self.n_vectors = round(11.8 * times), 750 * times, 20_000 * times

    def _made(self, name: str, write: Callable[[Path], object]) -> Path:
        if not (path := self._folder / name).exists():
            write(draft := self._folder / f"draft-{name}")
            draft.rename(path)
        return path

    def _photo(self, name: str, source: Path) -> Path:
        return self._made(name, lambda path: self._enlarged(source).save(path, quality=92))

    def _enlarged(self, photo: Path) -> Image.Image:
        """Add sensor noise, which gives the file a real one's weight."""
        small = Image.fromarray(read_photo(photo, 8000).rgb)
        pixels = np.asarray(ImageOps.scale(small, (_PIXELS * self.times / small.width / small.height) ** 0.5))
        noise = np.random.default_rng(0).integers(0, 12, (*pixels.shape[:2], 1), np.uint8)
        return Image.fromarray(np.minimum(pixels, 243) + noise)

    @property
    def photo(self) -> Path:
        """Of a building that the collection has."""
        return self._photo("photo.jpg", self._building.path)

    @property
    def unknown(self) -> Path:
        return self._photo("unknown.jpg", self._training[0])

    @property
    def heic(self) -> Path:
        """In tiles of 512 pixels, as phones write it."""
        settings = {"quality": 45, "tile_size": 512, "enc_params": {"preset": "ultrafast"}}
        return self._made(
            "photo.heic", lambda path: pillow_heif.from_pillow(Image.open(self.photo)).save(path, **settings)
        )

    @property
    def edited(self) -> Path:
        """The photo, with a patch of another pasted on it."""

        def write(path: Path) -> None:
            picture = Image.open(self.photo)
            width, height = picture.size
            picture.paste(
                Image.open(self._training[0]).resize((width // 6, height // 6)), (width // 2, height // 2)
            )
            picture.save(path, quality=92)

        return self._made("pasted.jpg", write)

    @cached_property
    def _training(self) -> list[Path]:
        return sorted((self._data / "training").glob("*.jpg"))

    @property
    def folder(self) -> Path:
        return self._made("photos", lambda path: _copy(self._training[1 : 1 + self.n_files], path))

    @property
    def archive(self) -> Path:
        return self._made(
            "photos.zip", lambda path: shutil.make_archive(path.with_suffix(""), "zip", self.folder)
        )

    @property
    def queries(self) -> Path:
        photos = [each.path for each in photo_set(self._data, "stockholm", "queries")[: self.n_queries]]
        return self._made("queries", lambda path: _copy(photos, path))

    @property
    def document(self) -> Path:
        return self._made("book.pdf", lambda path: path.write_bytes(book(range(self.n_pages))))

    @property
    def page_photo(self) -> Path:
        return self._made("page.jpg", lambda path: path.write_bytes(phone_photo(1, "page", self._training)))

    @property
    def large(self) -> Path:
        """A mosaic of photos, which has detail everywhere."""
        tiles = self._training[200 : 200 + 4 * self.times]
        return self._made(
            "large.jpg", lambda path: mosaic(tiles, 2 if self.times == 1 else 8, 548).save(path)
        )

    @property
    def detail(self) -> Path:
        rng = np.random.default_rng(0)
        return self._made(
            "detail.jpg", lambda path: path.write_bytes(turned_detail(Image.open(self.large), DETAIL, rng)[0])
        )

    def _footage(self, name: str, source: str, start_s: float, seconds: float) -> Path:
        return self._made(
            name, lambda path: write_video(path, *frames_of(self._data / source, start_s, seconds)[:2])
        )

    @property
    def video(self) -> Path:
        """People before a fixed camera."""
        return self._footage("crossing.mp4", _CROSSING, 0, self.stored_s)

    @property
    def clip(self) -> Path:
        return self._footage("clip.mp4", _CROSSING, 1, self.clip_s)

    @property
    def absent_clip(self) -> Path:
        """The stored video's scene at another time, which is the hardest kind to refuse."""
        return self._footage("absent.mp4", _CROSSING, 50, self.clip_s)

    @property
    def watched(self) -> Path:
        """A hand-held view of the cover."""
        return self._footage("book.mp4", BOOK, 0, self.watched_s)

    def tracks(self, down: int = 0) -> Path:
        """Moved `down` by some pixels, they are no copy of the stored ones, which adding would replace."""

        def write(path: Path) -> None:
            rows = np.loadtxt(self._data / "tracks" / "vehicles.csv", delimiter=",", skiprows=1)
            rows[:, 3] += down
            shift = np.array([rows[:, 0].max() + 1, 0, 1, 1])  # of id, frame, x and y
            copies = np.concatenate([rows + number * shift for number in range(self.times)])
            np.savetxt(path, copies, "%d", ",", header="id,frame,x,y", comments="")

        return self._made(f"tracks-{down}.csv", write)

    def vectors(self, rows: int) -> Path:
        rng = np.random.default_rng(rows)
        return self._made(
            f"{rows}.npy", lambda path: np.save(path, rng.standard_normal((rows, 128), np.float32))
        )

    def _share(self, photos: Sequence) -> Sequence:
        return photos[: round(len(photos) * self.times / 10)]

    def _list(self, name: str, photo_sets: Sequence[str], others: Sequence = ()) -> Path:
        photos = [each for name in photo_sets for each in self._share(photo_set(self._data, name, "refs"))]
        rows = [
            [each.path, f"{each.photo_set}-{each.path.stem}", each.label, *(each.position or ("", ""))]
            for each in (*photos, *self._share(others))
        ]
        return self._made(name, lambda path: write_table(path, ["file", "uid", "label", "lat", "lon"], rows))

    @property
    def listing(self) -> Path:
        """The standard collection, or its first tenth, with a uid for each photo."""
        return self._list("catalogue.csv", PHOTO_SETS, distractors(self._data))

    @property
    def collection(self) -> Path:
        """One that uses every feature."""
        return self._made("collection", self._fill)

    def _fill(self, folder: Path) -> None:
        with seenit.open(folder, create=True) as db:
            db.add([self.listing, self.cover, self.watched, self.video])
            db.landmarks.build()
            db.places.learn(self._list("buildings.csv", ["stockholm"]), route=False)
            db.tracks.add(self.tracks(), independent=True)
            db.scans.configure(enabled=True, pictures=True)
            for photo in self._missed():
                db.scans.note("photo", photo.read_bytes(), SearchRequest(), seenit.Result("none", 0.0))
            db.scans.configure(enabled=False)
            db.scans.close()
            db.settle(wait=True)

    def _missed(self) -> list[Path]:
        """Phone photos of objects, two or so of each."""
        photos = [each for each in photo_set(self._data, "objects", "queries") if each.label]
        labels = sorted({each.label for each in photos})[::2]
        return [each.path for label in labels for each in photos if each.label == label][: self.n_scans]


def _copy(files: Sequence[Path], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for file in files:
        shutil.copy(file, folder)
