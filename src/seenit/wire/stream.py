"""The messages of a live stream: a device's hello and reports, and the collection's replies."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, get_args

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.revv import CELLS_AT, REVV
from seenit.errors import InputError, LimitError
from seenit.index.snapshot import Reference
from seenit.jit.arrays import U32
from seenit.records.options import Coding
from seenit.records.results import StoredView
from seenit.wire.bits import BitReader, BitWriter
from seenit.wire.features import FINE, UNPLACED, read_features, write_features
from seenit.wire.header import Kind, check_digest, digest_of, read_header, read_size, write_header, write_size
from seenit.wire.signatures import read_propagated, read_signature, write_signature

MAX_HELD = 1024  # views in a device's cache
MAX_UPLINK_BYTES = 16_384
MAX_FRAMES = 255  # in one report

_CODINGS: Sequence[Coding] = get_args(Coding)
_ID_ORDER = 10
_RECORD = {  # what a device is told of an item, and the types that it may have
    "item_id": int,
    "label": str | None,
    "source": str | None,
    "metadata": dict,
    "position": list | None,
    "start_s": float | int | None,
    "end_s": float | int | None,
    "time_s": float | int | None,
}


@dataclass(frozen=True)
class Style:
    """How a stream is coded."""

    coding: Coding = "auto"
    level: int = 1

    def __post_init__(self) -> None:
        if self.coding not in _CODINGS:
            raise InputError(f"The coding must be one of {', '.join(_CODINGS)}, not {self.coding!r}.")
        if self.level not in CELLS_AT:
            raise InputError(f"The level must be 1, 2 or 3, not {self.level!r}.")

    @property
    def repeats(self) -> bool:
        """Whether a frame may be sent as one bit that says "as before"."""
        return self.coding in ("sfp", "sfp-local")


class Content(IntEnum):
    """What a report tells of its first frame. Any further frames are propagated."""

    FEATURES = 0
    DETECTED = 1
    PROPAGATED = 2


@dataclass(frozen=True, eq=False)
class Report:
    forgotten: list[int]  # views that have left the device's cache
    features: LocalCodes | None = None
    signature: U32 | None = None  # what the decoder holds after the report's last frame


@dataclass(frozen=True, eq=False)
class Download:
    """A view for the device's cache."""

    reference: Reference
    signature: U32 | None = None


@dataclass(frozen=True, eq=False)
class StreamReply:
    answers: bool = False  # to the hello or a report; otherwise it is sent unasked
    changed: bool = False  # the collection changed, so an earlier report may now have another answer
    dropped: list[int] = field(default_factory=list)  # views that were removed or edited
    named: list[int] = field(default_factory=list)  # cached views worth verifying
    downloads: list[Download] = field(default_factory=list)  # views worth verifying that are not cached yet


def stamp_of_view(view: StoredView) -> int:
    """Return 16 bits that change when what a device was told of a view does."""
    return zlib.crc32(_record_of(view)) & 0xFFFF


def encode_hello(style: Style, held: Mapping[int, int], model: Model) -> bytes:
    """`held` has the stamp of each view that the device kept from an earlier connection."""
    writer = BitWriter()
    write_header(writer, Kind.STREAM, model)
    writer.field(_CODINGS.index(style.coding), 3)
    writer.field(style.level, 2)
    if style.coding != "auto":
        writer.field(digest_of(model, REVV), 16)
    _write_ids(writer, list(held))
    for stamp in held.values():
        writer.field(stamp, 16)
    return writer.to_bytes()


def decode_hello(message: bytes, model: Model) -> tuple[Style, dict[int, int]]:
    reader = _uplink_reader(message)
    read_header(reader, Kind.STREAM, model)
    if (coding := reader.field(3)) >= len(_CODINGS):
        raise InputError("The stream names a coding that seenit does not know.")
    style = Style(_CODINGS[coding], reader.field(2))
    if style.coding != "auto":
        check_digest(reader, model, REVV)
    held = {view: reader.field(16) for view in _read_ids(reader)}
    reader.finish()
    return style, held


class ReportWriter:
    """Gathers what a report says of one frame or more, so that a frame can cost a single bit."""

    def __init__(self) -> None:
        self.bits = BitWriter()
        self.content, self.n_frames = Content.PROPAGATED, 0

    def features(self, codes: LocalCodes, model: Model) -> None:
        self.content, self.n_frames = Content.FEATURES, 1
        write_features(self.bits, codes, (0, 0, *codes.size), UNPLACED, model.n_words)

    def detected(self, signature: U32, level: int) -> None:
        self.content, self.n_frames = Content.DETECTED, 1
        write_signature(self.bits, signature, level)

    def to_bytes(self, forgotten: Sequence[int]) -> bytes:
        writer = BitWriter()
        _write_ids(writer, forgotten)
        writer.field(self.content, 2)
        writer.number(self.n_frames - 1)
        writer.extend(self.bits)
        return writer.to_bytes()


def decode_report(message: bytes, style: Style, held: U32 | None, model: Model) -> Report:
    """`held` is the signature of the last report."""
    reader = _uplink_reader(message)
    forgotten, content = _read_ids(reader), reader.field(2)
    n_frames = reader.number(most=MAX_FRAMES - 1) + 1
    if style.coding == "auto" and content == Content.FEATURES and n_frames == 1:
        report = Report(forgotten, read_features(reader, (1, 1), (0, 0, 1, 1), UNPLACED, model.n_words))
    elif style.coding != "auto" and content == Content.DETECTED:
        detected = read_signature(reader, style.level)
        report = Report(forgotten, signature=_propagated(reader, detected, n_frames - 1, style))
    elif content == Content.PROPAGATED and held is not None:
        report = Report(forgotten, signature=_propagated(reader, held, n_frames, style))
    else:
        raise InputError(f"This message cannot stand here in a stream coded by {style.coding}.")
    reader.finish()
    return report


def _propagated(reader: BitReader, signature: U32, n_frames: int, style: Style) -> U32:
    for _ in range(n_frames):
        if not (style.repeats and reader.field(1)):
            signature = read_propagated(reader, signature)
    return signature


def encode_reply(reply: StreamReply, style: Style, model: Model) -> bytes:
    writer = BitWriter()
    writer.field(reply.answers, 1)
    writer.field(reply.changed, 1)
    _write_ids(writer, reply.dropped)
    _write_ids(writer, reply.named)
    _write_ids(writer, [download.reference.view.id for download in reply.downloads])
    for download in reply.downloads:
        codes = download.reference.codes
        writer.data(_record_of(download.reference.view))
        write_size(writer, codes.size)
        write_features(writer, codes, (0, 0, *codes.size), FINE, model.n_words)
        writer.field(download.signature is not None, 1)
        if download.signature is not None:
            write_signature(writer, download.signature, style.level)
    return writer.to_bytes()


def decode_reply(message: bytes, style: Style, model: Model) -> StreamReply:
    reader = BitReader(message)
    reply = StreamReply(bool(reader.field(1)), bool(reader.field(1)), _read_ids(reader), _read_ids(reader))
    for view in _read_ids(reader):
        record, size = _read_record(reader.data()), read_size(reader)
        codes = read_features(reader, size, (0, 0, *size), FINE, model.n_words)
        signature = read_signature(reader, style.level) if reader.field(1) else None
        reply.downloads.append(Download(Reference(StoredView(view, size=size, **record), codes), signature))
    reader.finish()
    return reply


def _uplink_reader(message: bytes) -> BitReader:
    if len(message) > MAX_UPLINK_BYTES:
        raise LimitError(f"A device's message has at most {MAX_UPLINK_BYTES:,} bytes, not {len(message):,}.")
    return BitReader(message)


def _write_ids(writer: BitWriter, views: Sequence[int]) -> None:
    writer.number(len(views))
    for view in views:
        writer.number(view, _ID_ORDER)


def _read_ids(reader: BitReader) -> list[int]:
    return [reader.number(_ID_ORDER) for _ in range(reader.number(most=MAX_HELD))]


def _record_of(view: StoredView) -> bytes:
    values = [getattr(view, name) for name in _RECORD]
    return json.dumps(values, separators=(",", ":"), ensure_ascii=False).encode()


def _read_record(data: bytes) -> dict[str, Any]:
    try:
        record = dict(zip(_RECORD, json.loads(data), strict=True))
    except (ValueError, TypeError, RecursionError):
        record = {}
    if not record or not all(isinstance(record[name], kind) for name, kind in _RECORD.items()):
        raise InputError("The packet is damaged: an item's record cannot be read.")
    return record | {"position": record["position"] and tuple(record["position"])}
