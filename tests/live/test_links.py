import contextlib
import itertools
import json
import threading
import time

import numpy as np
import pytest
from websockets.sync.client import connect

import seenit
from seenit.errors import InputError, RemoteError
from seenit.live.device import Device
from seenit.live.responder import Responder
from seenit.media.photos import read_photo
from seenit.records.options import Filter
from seenit.server.app import create_app
from seenit.server.keys import Keys
from seenit.server.running import listen, server_for
from seenit.wire.bits import as_array
from seenit.wire.header import digest_of
from seenit.wire.serving import decode_report
from seenit.wire.stream import Style, decode_reply, encode_hello
from seenit.wire.view_records import view_in
from tests.live.scenes import frame, labels


@contextlib.contextmanager
def serving(collection, port=0):
    server = server_for(create_app(collection))
    with listen("127.0.0.1", port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


def recorded(collection, style, film):
    """Yield, frame by frame, the device and every (message, reply) so far."""
    link, exchanges = collection.link(Filter()), []
    answer = link._responder.answer

    def record(message):
        exchanges.append((message, answer(message)))
        return exchanges[-1][1]

    link._responder.answer = record
    device = Device(collection.model, style, link, patient=True)
    for number, pixels in enumerate(film):
        yield device, device.step(number, number / 30, read_photo(pixels)), exchanges


@pytest.mark.parametrize("coding", ["scp", "sfp"])
def test_the_decoder_holds_what_the_encoder_thinks_and_every_bit_is_counted(stocked, coding):
    style, held, done, bits = Style(coding, 2), None, 1, np.zeros(2, int)
    for device, watched, exchanges in recorded(stocked, style, [frame({0: 200 + 3 * n}) for n in range(45)]):
        for message, _ in exchanges[done:]:
            held = decode_report(message, style, held, stocked.model).signature
        if len(exchanges) > done:
            assert held.tolist() == device._coder.held.tolist()
        done, bits = len(exchanges), np.add(bits, (watched.up_bits, watched.down_bits))
    assert done > 5
    assert bits.tolist() == [8 * sum(map(len, side)) for side in zip(*exchanges, strict=True)]


@pytest.mark.parametrize("coding", ["auto", "sfp-local"])
def test_damaged_messages_are_refused_or_understood_but_never_crash(stocked, coding):
    style, rng, refused = Style(coding), np.random.default_rng(0), 0
    *_, (_, _, exchanges) = recorded(stocked, style, [frame({0: 100})] * 5)
    longest = max((reply for _, reply in exchanges), key=len)
    for _ in range(200):
        messages = [bytearray(message) for message, _ in exchanges] + [bytearray(longest)]
        damaged = messages[rng.integers(len(messages))]
        damaged[rng.integers(min(len(damaged), rng.choice([8, 80, 9999])))] = rng.integers(256)
        responder = Responder(stocked, Filter())
        try:
            for message in messages[:-1]:
                responder.answer(bytes(message))
            for download in decode_reply(as_array(messages[-1]), stocked.model.n_words).downloads:
                view_in(download)
        except InputError:
            refused += 1
    assert 40 < refused < 200


@pytest.mark.parametrize(
    ("message", "words"),
    [(b"\xd0", "cannot stand here"), (b"", "cut short"), ("hello", "binary"), (bytes(20_000), "at most")],
)
def test_the_server_explains_a_malformed_message(local, serve, message, words):
    with connect(f"ws{serve()[4:]}/v1/stream", proxy=None) as socket:
        socket.send(encode_hello(0, 1, (digest_of(local.model, "local"), 0), []).tobytes())
        assert decode_reply(as_array(socket.recv()), local.model.n_words).answers
        socket.send(message)
        problem = json.loads(socket.recv())
    assert problem["kind"] in ("InputError", "LimitError")
    assert words in problem["error"]


def test_a_stream_needs_the_key(local, serve):
    url = serve(keys=Keys(search="s" * 20, manage="m" * 20))
    with seenit.open(url, key="wrong") as db, pytest.raises(RemoteError, match="keys"):
        db.link(Filter())
    with seenit.open(url, key="s" * 20) as db:
        assert all(each.connected for each in db.watch([frame({})] * 2))


def test_a_stream_outlasts_a_restart_and_uses_its_cache_meanwhile(stocked):
    places = {0: 10}

    def comes_to(wanted, connected):
        for each in itertools.islice(stream, 3000):
            if (labels(each), each.connected) == (wanted, connected):
                return True
            time.sleep(0.005)
        return False

    with serving(stocked) as port:
        db = seenit.open(f"http://127.0.0.1:{port}")
        stream = db.watch(frame(places) for _ in itertools.count())
        assert comes_to(["0"], connected=True)
    places.clear()
    assert comes_to([], connected=False)
    places[0] = 30
    assert comes_to(["0"], connected=False)
    with pytest.raises(RemoteError, match="cannot be reached"):
        db.link(Filter())
    stocked.remove("0")
    places[1] = 260
    with serving(stocked, port), db, contextlib.closing(stream):
        assert comes_to(["1"], connected=True)
