"""The live device, packets and landmark codes give in WebAssembly what they give in Python."""

import shutil
from contextlib import closing

import numpy as np
import pytest

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.features.pose import pose_of
from seenit.landmarks.instalments import Instalments
from seenit.landmarks.terms import bag_of, terms_of
from seenit.media.photos import read_photo
from seenit.records.options import Filter
from seenit.scanner.details import detail_file
from seenit.scanner.models import model_file
from seenit.scanner.packed import chunk_file
from seenit.wire import landmarks
from seenit.wire.codebooks import Layer, PoolBook, encode_codebook
from seenit.wire.header import digest_of
from seenit.wire.queries import decode_query, encode_query
from tests.live.scenes import PICTURES, frame
from tests.scanner.bridge import NodeEngine, picture_of, watch_connected, watch_packed

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")

MODEL = Model.shipped()
DIGEST = digest_of(MODEL, "local")
FILM = [frame({0: 20 + step, 50: 260}) for step in range(24)]
PLACE = 59.33, 18.06


@pytest.fixture(scope="module")
def engine():
    with closing(NodeEngine()) as started:
        started.model = started.open_model(model_file(MODEL))
        yield started


@pytest.fixture
def stocked(local):
    for seed in range(3):
        local.add(PICTURES[seed], label=str(seed), metadata={"shelf": seed})
    return local


def test_a_connected_camera_shows_what_python_shows_and_keeps_its_cache_offline(engine, stocked):
    scout = engine.open_scout(engine.model, DIGEST)
    *_, ((shown,), _, _) = watch_connected(engine, scout, stocked.link(Filter()), FILM, fov=65)
    *_, last = stocked.watch(FILM, pose=True)
    assert shown["record"][1:4:2] == ["0", {"shelf": 0}]
    assert shown["outline"] == pytest.approx(np.ravel(last.hits[0].outline), abs=0.5)
    assert shown["pose"] == pytest.approx(np.ravel(last.hits[0].pose), abs=0.02)
    engine.hang_up(scout)
    assert engine.look_connected(scout, *picture_of(FILM[0]), 9, [])[0] == shown["view"]
    assert engine.outgoing(scout) is None
    with pytest.raises(RuntimeError, match="damaged"):
        engine.receive(scout, b"<html>a hotspot</html>")


def test_a_packed_camera_fetches_details_and_follows(engine, stocked):
    with stocked.snapshot(Filter()) as stored:
        references = {each.view.id: each for each in stored.references([1, 2, 3])}
        details = {
            view: detail_file(each, read_photo(stored.thumbnail(view)).rgb)
            for view, each in references.items()
        }
    snapshot = engine.open_snapshot(engine.model)
    engine.add_chunk(snapshot, chunk_file(list(references.values())), True)
    seen = list(watch_packed(engine, snapshot, details.get, [*FILM, frame({})]))
    assert [[references[each["view"]].view.label for each in shown] for shown in seen] == [
        [],
        *[["0"]] * 23,
        [],
    ]
    assert seen[-2][0]["outline"][:2] == pytest.approx((43, 40), abs=1)


def test_a_pose_is_that_of_python(engine):
    outline = np.array([(200, 100), (420, 130), (410, 350), (190, 390)], float)
    expected = pose_of(outline, 1.1, (640, 480), 65.0, None)
    assert engine.pose(outline.ravel().tolist(), 1.1, 640, 480, 65) == pytest.approx(
        expected.ravel(), abs=1e-4
    )


def test_packets_and_landmark_messages_are_those_of_python(engine):
    photo, rng = frame({0: 20, 1: 260}), np.random.default_rng(0)
    asked, query = engine.ask(engine.model, *picture_of(photo)), Query.from_photo(read_photo(photo), MODEL)

    def shared_share(ours, theirs):
        first, second = (decode_query(bytes(each), MODEL).vectors for each in (ours, theirs))
        assert len(first) == len(second)
        return ((first @ second.T).max(1) > 0.95).mean()

    assert (
        shared_share(engine.packet(engine.model, DIGEST, asked, 512), encode_query(query, MODEL, 512)) > 0.8
    )
    assert engine.landmark_position(DIGEST, *PLACE) == landmarks.encode_position(PLACE, MODEL)

    terms = terms_of(query, MODEL.vocabulary)
    bag, pools = bag_of(terms, MODEL.vocabulary), np.array([rng.permutation(65536)[:90] for _ in range(5)])
    pools[3], pools[1, :9] = np.argsort(-bag)[:90], np.flatnonzero(bag)[:9]
    book = PoolBook(5, 0, 64, [Layer.of(pools, np.ones(5), np.full(5, 90 / 65536))])
    held = engine.open_landmark(engine.model, DIGEST, asked)
    assert engine.add_codebook(held, 2**32 - 5, encode_codebook(book, 2**32 - 5, MODEL)) == book.first_bits
    code = landmarks.encode_codes([(2**32 - 5, book)], bag, 16, MODEL, final=False, longest=True)
    assert tuple(engine.landmark_code(held, 16, False, True)) == code
    sender = Instalments(query, book.worth(bag)[terms].sum(1), MODEL.vocabulary, DIGEST)
    for budget, receipt in ((280, None), (1000, 2**32 - 1)):
        sent = engine.landmark_features(held, *PLACE, budget, receipt or -1)
        message = landmarks.decode_message(sent, MODEL, None)
        assert (message.budget, message.receipt) == (budget, receipt)
        assert shared_share(message.query, sender.up_to(budget)) > 0.7
