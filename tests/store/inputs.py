"""Views, and ways to look into a collection, for the tests of storage."""

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.views import Rating, View
from seenit.features.keypoints import Keypoints
from seenit.records.items import Upload
from seenit.store.uploads import Described
from tests.pictures import picture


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
    with collection.snapshot(wanted) as snapshot:
        views = [view for part in snapshot.segments for view in part.postings.view_ids[part.allowed].tolist()]
        return sorted(reference.view.item_id for reference in snapshot.references(views))


def found(collection, seed, **options):
    return [hit.id for hit in collection.search(picture(seed), **options).hits]
