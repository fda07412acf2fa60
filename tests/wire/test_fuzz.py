"""Each end of each conversation takes a mangled message, or refuses it with one of seenit's own errors."""

import numpy as np
import pytest

import seenit
from seenit.live.device import Device
from seenit.media.photos import read_photo
from seenit.records.options import Filter
from seenit.wire.codebooks import decode_codebook, n_terms
from seenit.wire.landmarks import encode_codes
from seenit.wire.pictures import decode_picture, encode_picture
from seenit.wire.stream import Style
from tests.landmarks.town import at, put_up, shot, street
from tests.mangling import flipped, fuzz
from tests.pictures import picture


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    with seenit.open(tmp_path_factory.mktemp("town"), create=True) as db:
        put_up(db, street(range(3)))
        db.landmarks.build()
        yield db


def one_flipped(messages, rng):
    """Return the messages up to one that is mangled, and the one after it."""
    at = rng.randrange(len(messages))
    return [*messages[:at], flipped(messages[at], rng), *messages[at + 1 : at + 2]]


@pytest.mark.parametrize("signature", [None, 3])
def test_packets(town, signature):
    fuzz(
        seenit.encode(shot(1, 5), 400, signature=signature, box=(9, 9, 300, 200)), town.search_packet, flipped
    )


class Overheard:
    """A link that keeps what passes."""

    def __init__(self, link):
        self.link, self.up, self.down = link, [], []
        self.connection, self.close = link.connection, link.close

    def send(self, message):
        self.up.append(message)
        self.link.send(message)

    def receive(self, wait):
        message = self.link.receive(wait)
        self.down += [message] if message else []
        return message


class Replayed:
    def __init__(self, replies):
        self.replies = list(replies)

    def connection(self):
        return 1

    def send(self, message):
        pass

    def receive(self, wait):
        return self.replies.pop(0) if self.replies else None


@pytest.mark.parametrize("coding", ["auto", "sfp"])
def test_streams(town, coding):
    style, frame, link = Style(coding), read_photo(shot(1, 5)), Overheard(town.link(Filter()))
    device = Device(town.model, style, link, patient=True)
    assert [device.step(number, number / 10, frame) for number in range(12)][-1].hits

    def serve(messages):
        served = town.link(Filter())
        for message in messages:
            served.send(message)

    def look(replies):
        Device(town.model, style, Replayed(replies), patient=False, fov=65).step(0, 0, frame)

    fuzz(link.up[:4], serve, one_flipped, share=0.5)
    fuzz(link.down[:4], look, one_flipped, share=0.25)


@pytest.mark.parametrize("form", ["pools", "words"])
def test_landmark_messages_and_codebooks(town, form, monkeypatch):
    sent, exchange = [], town.landmarks.exchange
    monkeypatch.setattr(town.landmarks, "exchange", lambda *said: sent.append(said[0]) or exchange(*said))
    town.landmarks.device.directions.clear()
    for photo in (shot(1, 5), picture(9)):
        town.landmarks.search(photo, at(20), codebook=form, picture=True)
    fuzz(
        sent, lambda messages: [*map(exchange, messages)], lambda each, rng: [flipped(rng.choice(each), rng)]
    )

    (tag,), bag = exchange(sent[0]).tags, np.random.default_rng(0).random(n_terms(town.model), np.float32)

    def code(packet):
        book = decode_codebook(packet, tag, town.model)
        book.worth(bag)
        encode_codes([(tag, book)], bag, min(book.first_bits, 64), town.model, final=False, longest=False)

    fuzz(town.landmarks.codebook(tag, form), code, flipped)


def test_pictures():
    fuzz(encode_picture(picture(0)[..., 0].copy(), 1000), decode_picture, flipped, share=0.5)
