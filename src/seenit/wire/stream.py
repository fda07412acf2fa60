"""The messages of a live stream, and how a device writes and reads them. `serving` has the other end."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.revv import CELLS_AT
from seenit.errors import InputError
from seenit.jit.arrays import U8
from seenit.records.options import Coding
from seenit.wire.bits import BitReader, BitWriter
from seenit.wire.features import PLACED, SKETCHED, UNPLACED, read_features, write_features
from seenit.wire.header import STREAM_KIND, read_size, write_start

MAX_HELD = 1024  # views in a device's cache
MAX_UPLINK_BYTES = 16_384
MAX_FRAMES = 255  # in one report
MAX_WANTED, MAX_SKETCHES = 8, 64  # in one message

CODINGS: tuple[Coding, ...] = get_args(Coding)
SECOND_EDITION = 5  # stands where the first edition has its coding, so that an older server refuses it
ID_ORDER, LABEL_BITS, STAMP_BITS, ZOOM_BITS = 10, 32, 16, 4
FEATURES, DETECTED, PROPAGATED, WANTS = 0, 1, 2, 3  # what a report holds
KEPT_SKETCHES, LONGEST_SKETCH = 16, 96  # views, and features of one, after which its sketch starts anew
SKETCH_SIDE = 640  # a sketch's features lie in a square of this side


@dataclass(frozen=True)
class Style:
    """How a stream is coded."""

    coding: Coding = "auto"
    level: int = 1
    edition: int = 2

    def __post_init__(self) -> None:
        if self.coding not in CODINGS:
            raise InputError(f"The coding must be one of {', '.join(CODINGS)}, not {self.coding!r}.")
        if self.level not in CELLS_AT:
            raise InputError(f"The level must be 1, 2 or 3, not {self.level!r}.")

    @property
    def repeats(self) -> bool:
        """Whether a frame may be sent as one bit that says "as before"."""
        return self.coding in ("sfp", "sfp-local")


@dataclass(frozen=True, eq=False)
class Download:
    """A view for the device's cache. The device needs only the numbers, and hands the record on."""

    view: int
    item: int
    label: int  # equal for views with one label, and 0 without one
    has_uid: bool
    page: int  # 0 if it is none
    is_keyframe: bool
    has_rivals: bool  # that were left out. The view must not be shown until it has been asked for again
    corner: tuple[int, int]  # of the view in its picture, of which it may show only a part
    picture_size: tuple[int, int]
    outline: list[tuple[float, float]]  # the four corners of a thing that was cut out, or none
    stamp: int  # changes when the record does
    record: U8  # JSON
    codes: LocalCodes


@dataclass(frozen=True, eq=False)
class Sketch:
    """A few coarse features of a view, from which a device can tell whether to ask for it."""

    view: int
    codes: LocalCodes


@dataclass(frozen=True)
class Want:
    view: int
    zoom: float  # the device's pixels for each of the sketch's


@dataclass(frozen=True, eq=False)
class StreamReply:
    answers: bool  # to the hello or a report; otherwise it is sent unasked
    changed: bool  # the collection changed, so an earlier report may now have another answer
    dropped: list[int]  # views that were removed or edited
    named: list[int]  # cached views worth verifying
    downloads: list[Download]  # views worth verifying that are not cached yet
    sketches: list[Sketch]

    @property
    def alters_cache(self) -> bool:
        return len(self.downloads) + len(self.dropped) > 0


def encode_hello(coding: int, level: int, digests: tuple[int, int], held: list[Download]) -> U8:
    """`coding` is a place in `CODINGS`, and `digests` are those of "local" and "revv"."""
    writer = BitWriter()
    write_start(writer, STREAM_KIND, digests[0])
    writer.field(SECOND_EDITION, 3)
    writer.field(coding, 3)
    writer.field(level, 2)
    if coding:
        writer.field(digests[1], 16)
    write_ids(writer, [download.view for download in held])
    for download in held:
        writer.field(download.stamp, STAMP_BITS)
    return writer.packed()


class ReportWriter:
    """Gathers what a report says of one frame or more, so that a frame can cost a single bit."""

    bits: BitWriter
    content: int
    n_frames: int

    def __init__(self) -> None:
        self.bits, self.content, self.n_frames = BitWriter(), PROPAGATED, 0

    def features(self, codes: LocalCodes, side: float, n_words: int) -> None:
        """`side` is 640 of the pixels in which the features were found."""
        self.content, self.n_frames = FEATURES, 1
        write_features(self.bits, codes, (0.0, 0.0, side, side), UNPLACED, n_words)

    def wants(self, wants: list[Want]) -> None:
        self.content, self.n_frames = WANTS, 1
        write_ids(self.bits, [want.view for want in wants])
        for want in wants:
            step = int(np.rint(2 * np.log2(want.zoom))) + (1 << ZOOM_BITS - 1)
            self.bits.field(min(max(step, 0), (1 << ZOOM_BITS) - 1), ZOOM_BITS)

    def packed(self, forgotten: list[int]) -> U8:
        writer = BitWriter()
        write_ids(writer, forgotten)
        writer.field(self.content, 2)
        writer.number(self.n_frames - 1, 0)
        writer.extend(self.bits)
        return writer.packed()


def decode_reply(message: U8, n_words: int) -> StreamReply:
    reader = BitReader(message)
    answers, changed = reader.field(1) == 1, reader.field(1) == 1
    dropped, named = read_ids(reader, MAX_HELD), read_ids(reader, MAX_HELD)
    downloads = [_read_download(reader, view, n_words) for view in read_ids(reader, MAX_HELD)]
    size, square = (SKETCH_SIDE, SKETCH_SIDE), (0.0, 0.0, float(SKETCH_SIDE), float(SKETCH_SIDE))
    sketches = [
        Sketch(view, read_features(reader, size, square, SKETCHED, n_words))
        for view in read_ids(reader, MAX_SKETCHES)
    ]
    reader.finish()
    return StreamReply(answers, changed, dropped, named, downloads, sketches)


def _read_download(reader: BitReader, view: int, n_words: int) -> Download:
    item, label, has_uid = reader.number(ID_ORDER), reader.field(LABEL_BITS), reader.field(1) == 1
    page, is_keyframe = reader.number(0), reader.field(1) == 1
    stamp, record, size = reader.field(STAMP_BITS), reader.data(), read_size(reader)
    has_rivals, corner, picture_size = reader.field(1) == 1, (0, 0), size
    if reader.field(1):
        corner, picture_size = (reader.number(ID_ORDER), reader.number(ID_ORDER)), read_size(reader)
    corners = range(4 * reader.field(1))
    outline = [(float(reader.number(ID_ORDER)), float(reader.number(ID_ORDER))) for _ in corners]
    codes = read_features(reader, size, (0.0, 0.0, float(size[0]), float(size[1])), PLACED, n_words)
    return Download(
        view,
        item,
        label,
        has_uid,
        page,
        is_keyframe,
        has_rivals,
        corner,
        picture_size,
        outline,
        stamp,
        record,
        codes,
    )


def write_ids(writer: BitWriter, views: list[int]) -> None:
    writer.number(len(views), 0)
    for view in views:
        writer.number(view, ID_ORDER)


def read_ids(reader: BitReader, most: int) -> list[int]:
    return [reader.number(ID_ORDER) for _ in range(reader.number(0, most))]
