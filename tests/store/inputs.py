"""Pictures and views for the tests of storage."""

import io

import cv2
import numpy as np
from PIL import Image

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.features.keypoints import Keypoints
from seenit.records import Upload
from seenit.search.views import Rating, View
from seenit.store.uploads import Described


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


def view(seed, **fields):
    """A view of random features. Two in three also have a fixed-size channel."""
    rng = np.random.default_rng(seed)
    count = seed % 20
    keypoints = Keypoints(rng.uniform(1, 99, (count, 4)).astype(np.float32))
    words = rng.integers(0, Model.shipped().n_words, count).astype(np.uint16)
    codes = LocalCodes((100, 100), keypoints, words, rng.integers(0, 2**64, count, np.uint64))
    channels = {"local": codes.to_bytes()} | ({"extra": rng.bytes(5)} if seed % 3 else {})
    fingerprint = int(rng.integers(-(2**63), 2**63))
    defaults = {
        "thumbnail": b"thumbnail %d" % seed,
        "rating": Rating(0.5, "random"),
        "fingerprint": fingerprint,
    }
    return View(size=(100, 100), channels=channels, **defaults | fields)


def add_views(collection, seeds, **described):
    """Add an item for each seed in one commit, and return their ids."""
    outcomes = collection.commit([Described(Upload(None, **described), [view(seed)]) for seed in seeds])
    collection.settle(wait=True)
    return [outcome.id for outcome in outcomes]


def searchable(collection, wanted=None):
    """The item of each view that a search would consider."""
    with collection.shelf(wanted) as shelf:
        views = [view for part in shelf.parts for view in part.postings.view_ids[part.allowed].tolist()]
        return sorted(reference.hit.id for reference in shelf.references(views))


def found(collection, seed, **options):
    return [hit.id for hit in collection.search(picture(seed), **options).hits]
