"""The test vectors of docs/wire-format.md are what the code writes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.features.keypoints import Keypoints
from seenit.media.photos import read_photo
from seenit.records.results import StoredView
from seenit.wire import header, serving, stream
from seenit.wire.bits import BitWriter, as_array
from seenit.wire.features import COARSE, write_features
from seenit.wire.queries import decode_query
from seenit.wire.signatures import write_propagated, write_signature
from seenit.wire.view_records import download_of, view_in

PAGE = Path(__file__).parents[2] / "docs" / "wire-format.md"
CODES = LocalCodes(
    (640, 480),
    Keypoints(np.array([(105, 200, 3, 1), (505, 50, 10, 4)], np.float32)),
    np.array([5, 9000], np.uint16),
    np.array([0x0123456789ABCDEF, 0xFF], np.uint64),
)


def primitives():
    calls = {
        "field(5, 4)": ("field", 5, 4),
        "number(0, 0)": ("number", 0, 0),
        "number(6, 0)": ("number", 6, 0),
        "number(4031, 10)": ("number", 4031, 10),
        "sorted([2, 3, 3, 17], 20)": ("sorted", [2, 3, 3, 17], 20),
        "flags([1, 1, 1, 0, 1, 1, 1, 1])": ("flags", [1, 1, 1, 0, 1, 1, 1, 1]),
        "flags([0, 1, 0], [1000, 20000, 60000])": ("flags", [0, 1, 0], [1000, 20000, 60000]),
    }
    for name, (method, *arguments) in calls.items():
        getattr(writer := BitWriter(), method)(
            *(np.array(a) if isinstance(a, list) else a for a in arguments)
        )
        yield f"| `{name}` | `{''.join(f'{byte:08b}' for byte in writer.to_bytes())[: len(writer)]}` |"


def query_packet(model):
    writer = BitWriter()
    header.write_header(writer, header.Kind.QUERY, model)
    header.write_size(writer, CODES.size)
    writer.field(0, 3)
    write_features(writer, CODES, (0, 0, 640, 480), COARSE, model.n_words)
    return writer.to_bytes()


def messages(model):
    features, wants, signed = stream.ReportWriter(), stream.ReportWriter(), stream.ReportWriter()
    features.features(CODES, 640, model.n_words)
    wants.wants([stream.Want(9, 0.5)])
    signature = np.zeros(48, np.uint32)
    signature[[1, 40]] = 0xDEADBEEF, 7
    write_signature(signed.bits, signature, 3)
    signed.bits.field(0b10, 2)
    write_propagated(signed.bits, signature, np.arange(48) < 40)
    signed.content, signed.n_frames = stream.DETECTED, 3
    held = replace(download_of(StoredView(7, 3, CODES.size), CODES, 2), stamp=0xABCD)
    hello = stream.encode_hello(0, 1, (header.digest_of(model, "local"), 0), [held])
    yield query_packet(model)
    yield from (each.tobytes() for each in (hello, features.packed([]), wants.packed([]), signed.packed([7])))
    for edition in (2, 1):
        download = download_of(StoredView(4, 3, CODES.size, "a"), CODES, edition)
        sketch = stream.Sketch(9, replace(CODES, size=(640, 640)))
        reply = stream.StreamReply(True, False, [], [7], [download], [sketch])
        yield serving.encode_reply(reply, stream.Style(edition=edition), model, {})


def best_feature(model):
    y, x = np.mgrid[:480, :640]
    blobs = 150 * np.exp(-((x - 300) ** 2 + (y - 200) ** 2) / 50) + 40 * (x + 2 * y > 712)
    query = Query.from_photo(read_photo(np.rint(30 + blobs).astype(np.uint8)), model, 1)
    codes = LocalCodes.of(query.size, query.keypoints, query.vectors, model.vocabulary)
    x, y, scale, angle = codes.keypoints.table[0]
    place = f"x = {x:.1f}, y = {y:.1f}, scale {scale:.1f}, angle {angle:.1f}"
    return f"{place} and word {codes.words[0]}"


def test_the_page_shows_what_is_written():
    page, model = PAGE.read_text(), Model.shipped()
    for text in [*primitives(), *(message.hex() for message in messages(model)), best_feature(model)]:
        assert text in page
    for part in ("local", "revv"):
        assert f"`{model.digest(part)[:4]}` for `{part}`" in page


def test_the_example_packet_decodes_as_the_page_says():
    model = Model.shipped()
    query = decode_query(query_packet(model), model)
    assert query.keypoints.xy.tolist() == [[105, 198.75], [505, 48.75]]


def test_the_first_edition_is_read_and_written_as_it_was_released():
    model = Model.shipped()
    assert serving.decode_hello(bytes.fromhex("119b2a0a80f579a0"), model) == (
        stream.Style(edition=1),
        {7: 0xABCD},
    )
    *_, reply = messages(model)
    assert reply.hex() == (
        "aa03a808cd6cccb0898488b1b9d5b1b0b1edf4b1b9d5b1b0b1b9d5b1b0b1b9d5b1b0b1b9d5b1b1773fddf00a801465"
        "002468acf13579bde00000000000001fe54ca3546a846550"
    )


def test_a_device_learns_all_of_a_part_of_a_cut_out_page():
    model, corners = Model.shipped(), ((3.0, 4.0), (1900.0, 0.0), (2000.0, 1400.0), (0.0, 1500.0))
    part = {"region": (100, 50, 640, 480), "picture_size": (2000, 1500), "whole": 2, "outline": corners}
    view = StoredView(
        4, 3, CODES.size, "é", "a.pdf", {"n": [1]}, (1.5, 2.5), uid="u", picture=8, page=2, **part
    )
    reply = stream.StreamReply(True, False, [], [], [download_of(view, CODES, 2)], [])
    sent = serving.encode_reply(reply, stream.Style(), model, {})
    (download,) = stream.decode_reply(as_array(sent), model.n_words).downloads
    assert view_in(download) == view
    assert (download.corner, download.picture_size) == ((100, 50), (2000, 1500))
