"""The test vectors of docs/wire-format.md are what the code writes."""

from pathlib import Path

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.features.keypoints import Keypoints
from seenit.index.snapshot import Reference
from seenit.media.photos import read_photo
from seenit.records.results import StoredView
from seenit.wire import header, stream
from seenit.wire.bits import BitWriter
from seenit.wire.features import COARSE, write_features
from seenit.wire.queries import decode_query
from seenit.wire.signatures import write_propagated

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
        getattr(writer := BitWriter(), method)(*arguments)
        yield f"| `{name}` | `{''.join(f'{byte:08b}' for byte in writer.to_bytes())[: len(writer)]}` |"


def query_packet(model):
    writer = BitWriter()
    header.write_header(writer, header.Kind.QUERY, model)
    header.write_size(writer, CODES.size)
    writer.field(0, 3)
    write_features(writer, CODES, (0, 0, 640, 480), COARSE, model.n_words)
    return writer.to_bytes()


def messages(model):
    features, signed, signature = stream.ReportWriter(), stream.ReportWriter(), np.zeros(48, np.uint32)
    features.features(CODES, model)
    signature[[1, 40]] = 0xDEADBEEF, 7
    signed.detected(signature, 3)
    signed.bits.field(0b10, 2)
    write_propagated(signed.bits, signature, np.arange(48) < 40)
    signed.n_frames = 3
    download = stream.Download(Reference(StoredView(4, 3, CODES.size, "a"), CODES))
    reply = stream.StreamReply(answers=True, named=[7], downloads=[download])
    hello = stream.encode_hello(stream.Style(), {7: 0xABCD}, model)
    yield from (query_packet(model), hello, features.to_bytes([]), signed.to_bytes([7]))
    yield stream.encode_reply(reply, stream.Style(), model)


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
