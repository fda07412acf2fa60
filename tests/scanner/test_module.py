"""The shipped WebAssembly module, and the parts of the device that have no counterpart on a server."""

import cv2
import numpy as np
import pytest

from seenit.codes.model import Model
from seenit.codes.views import describe
from seenit.errors import InputError
from seenit.index.snapshot import MemorySnapshot
from seenit.media.photos import read_photo
from seenit.scanner.details import ViewDetail, detail_file
from seenit.scanner.frames import CameraFrame
from seenit.scanner.packed import IndexChunk, chunk_file
from tests.pictures import sample
from tools.wasm.freshness import is_fresh


def as_array(data):
    return np.frombuffer(bytearray(data), np.uint8)


@pytest.fixture(scope="module")
def reference():
    model = Model.shipped()
    return MemorySnapshot(model, [describe(read_photo(sample("coffee")), model)], [7], ["cup"]).references(
        [0]
    )[0]


def test_the_module_was_built_from_this_source():
    assert is_fresh(), "Run `make wasm`, and commit what it writes."


@pytest.mark.parametrize("side", [640, 431, 150])
def test_a_frame_is_reduced_much_as_a_photo_is(side):
    rgb = sample("coffee")
    frame, photo = CameraFrame(cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), side), read_photo(rgb, side)

    assert np.abs(frame.rgb.astype(int) - photo.rgb).mean() < 2
    assert np.abs(frame.grey.astype(int) - photo.grey).mean() < 2


def test_what_is_transparent_in_a_frame_is_white():
    assert (CameraFrame(np.zeros((20, 30, 4), np.uint8), 640).rgb == 255).all()


def test_a_detail_gives_back_the_codes_and_the_thumbnail(reference):
    rgb = np.ascontiguousarray(sample("coffee")[:171, :255])

    detail = ViewDetail.read(as_array(detail_file(reference, rgb)))

    assert detail.reference.codes.to_bytes() == reference.codes.to_bytes()
    assert detail.reference.view.item_id == 7
    assert np.abs(detail.appearance.rgb.astype(int) - rgb).mean() < 2.5


def test_a_chunk_that_is_cut_short_or_of_another_model_is_refused(reference):
    data, n_words = chunk_file([reference]), Model.shipped().n_words

    assert IndexChunk.read(as_array(data), n_words).view_ids.tolist() == [0]
    for length in np.random.default_rng(0).integers(len(data) - 8, size=50):
        with pytest.raises(InputError):
            IndexChunk.read(as_array(data[:length]), n_words)
    with pytest.raises(InputError):
        IndexChunk.read(as_array(data), 64)
