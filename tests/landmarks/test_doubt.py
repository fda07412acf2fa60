"""Features in instalments, and what they must show before a landmark is named."""

import cv2
import numpy as np
import pytest

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.errors import InputError
from seenit.landmarks import device, doubt, instalments
from seenit.landmarks.instalments import BUDGETS, Instalments, Receipts, joined
from seenit.landmarks.terms import bag_of, terms_of
from seenit.media.photos import read_photo
from seenit.records.results import Hit, Result
from seenit.wire import landmarks as messages
from seenit.wire.header import digest_of
from seenit.wire.queries import encode_query
from tests.landmarks.town import CENTRE, put_up, shot, street

MODEL = Model.shipped()


@pytest.fixture
def town(local):
    put_up(local, street(range(4)))
    local.landmarks.build()
    return local


def described(picture):
    return Query.from_photo(read_photo(picture), MODEL)


def test_a_stranger_with_a_landmarks_code_is_not_named(town, monkeypatch):
    bag = bag_of(terms_of(described(shot(1, 5)), MODEL.vocabulary), MODEL.vocabulary)
    monkeypatch.setattr(device, "bag_of", lambda *_: bag)
    assert town.landmarks.search(shot(99, 5), CENTRE, escalate=False).confidence > 0.9
    assert not town.landmarks.search(shot(99, 5), CENTRE)


def test_no_feature_goes_up_twice():
    sender = Instalments(
        described(cv2.resize(shot(1, 5), (640, 480))), None, MODEL.vocabulary, digest_of(MODEL, "local")
    )
    packets = [sender.up_to(budget).tobytes() for budget in BUDGETS[:4]]
    assert (np.cumsum([len(packet) for packet in packets]) <= BUDGETS[:4]).all()
    together = joined(packets, MODEL)
    assert len(np.unique(together.vectors, axis=0)) == len(together.vectors) > 75
    with pytest.raises(InputError, match="another photo"):
        joined([packets[0], encode_query(described(shot(1, 5)), MODEL, 100)], MODEL)


def test_a_server_that_has_forgotten_gets_all_features_again(town, db, monkeypatch):
    monkeypatch.setattr(doubt, "_SURE", (2, 2, 0.8, 0.8, 0.8, 0.8))
    kept = db.landmarks.search(shot(1, 5), CENTRE)
    monkeypatch.setattr(instalments, "_KEPT", 0)
    forgotten = db.landmarks.search(shot(1, 5), CENTRE)
    assert kept.hits[0].label == forgotten.hits[0].label == "house 1"
    assert kept.sent_bytes < 680 < 1000 < forgotten.sent_bytes


@pytest.mark.parametrize(("building", "label"), [(1, "house 1"), (99, None)])
def test_a_device_that_knows_no_receipts_is_answered(town, building, label):
    query, budget, asked = described(shot(building, 5)), 0, 250
    while asked > budget:
        budget = asked
        packet = messages.encode_features(CENTRE, budget, encode_query(query, MODEL, budget), MODEL)
        reply = town.landmarks.exchange(packet)
        asked = reply.budget
    assert (reply.result.hits[0].label if reply.result else None) == label


def test_a_receipt_is_good_once_and_for_no_more_than_is_asked():
    receipts = Receipts()
    receipt = receipts.keep((b"some",))
    assert [receipts.redeem(receipt), receipts.redeem(receipt)] == [(b"some",), None]
    assert receipts.keep((bytes(BUDGETS[-1]),)) is receipts.keep((b"",) * len(BUDGETS)) is None


@pytest.mark.parametrize(
    ("labels", "related", "verdict"),
    [
        (["hall"], False, "likely"),
        (["hall"], True, "none"),
        (["east wing", "west wing"], False, "none"),
        ([None, None], False, "likely"),
    ],
)
def test_neither_a_twin_nor_a_shared_part_is_named(town, labels, related, verdict):
    with town.snapshot() as snapshot:
        codes = snapshot.references([1])[0].codes
    hits = tuple(Hit(number, label, None, view=number) for number, label in enumerate(labels))
    found = Result("none", 0.0, hits, related=hits if related else ())
    suspects = doubt.suspects_of(described(shot(0, 5)), found, [codes] * len(hits), MODEL)
    assert doubt.verdict_on(found, suspects, 8, BUDGETS[-1]).verdict == verdict
