"""A search for a made-up picture, which loads the kernels that real ones need."""

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.index.snapshot import MemorySnapshot
from seenit.jit.arrays import U8
from seenit.media.photos import read_photo
from seenit.search.engine import recognise


def made_up_picture() -> U8:
    blocks = (np.arange(12 * 16) ** 3 % 251).astype(np.uint8).reshape(12, 16)
    return blocks.repeat(8, axis=0).repeat(8, axis=1)


def find_itself(model: Model) -> bool:
    """Only a search that matches goes through every step."""
    photo = read_photo(made_up_picture())
    snapshot = MemorySnapshot(model, [describe(photo, model)])
    return bool(recognise(Query.in_colour(photo, model), snapshot))
