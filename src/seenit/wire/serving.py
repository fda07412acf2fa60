"""How the collection's end of a stream reads and writes its messages, in either edition."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.revv import REVV
from seenit.errors import InputError, LimitError
from seenit.jit.arrays import U32
from seenit.wire import stream
from seenit.wire.bits import BitReader, BitWriter
from seenit.wire.features import FINE, PLACED, SKETCHED, UNPLACED, read_features, write_features
from seenit.wire.header import Kind, check_digest, read_header, write_size
from seenit.wire.signatures import read_propagated, read_signature, write_signature
from seenit.wire.stream import Download, StreamReply, Style, Want, read_ids, write_ids


@dataclass(frozen=True, eq=False)
class Report:
    forgotten: list[int]  # views that have left the device's cache
    features: LocalCodes | None = None  # their scales are in the pixels in which they were found
    signature: U32 | None = None  # what the decoder holds after the report's last frame
    wants: list[Want] = field(default_factory=list)


def decode_hello(message: bytes, model: Model) -> tuple[Style, dict[int, int]]:
    """Return the stream's style, and the stamp of each view that the device holds."""
    reader = _uplink_reader(message)
    read_header(reader, Kind.STREAM, model)
    coding, edition = reader.field(3), 1
    if coding == stream.SECOND_EDITION:
        coding, edition = reader.field(3), 2
    if coding >= len(stream.CODINGS):
        raise InputError("The stream names a coding that this server does not know: upgrade seenit there.")
    style = Style(stream.CODINGS[coding], reader.field(2), edition)
    if style.coding != "auto":
        check_digest(reader, model, REVV)
    held = {view: reader.field(stream.STAMP_BITS) for view in read_ids(reader, stream.MAX_HELD)}
    reader.finish()
    return style, held


def decode_report(message: bytes, style: Style, held: U32 | None, model: Model) -> Report:
    """`held` is the signature of the last report."""
    reader = _uplink_reader(message)
    forgotten, content = read_ids(reader, stream.MAX_HELD), reader.field(2)
    n_frames = reader.number(most=stream.MAX_FRAMES - 1) + 1
    if style.coding == "auto" and content == stream.FEATURES and n_frames == 1:
        size = stream.SKETCH_SIDE, stream.SKETCH_SIDE
        report = Report(forgotten, read_features(reader, size, (0, 0, *size), UNPLACED, model.n_words))
    elif style.coding == "auto" and content == stream.WANTS and n_frames == 1 and style.edition > 1:
        views, middle = read_ids(reader, stream.MAX_WANTED), 1 << stream.ZOOM_BITS - 1
        wants = [Want(view, 2 ** ((reader.field(stream.ZOOM_BITS) - middle) / 2)) for view in views]
        report = Report(forgotten, wants=wants)
    elif style.coding != "auto" and content == stream.DETECTED:
        detected = read_signature(reader, style.level)
        report = Report(forgotten, signature=_propagated(reader, detected, n_frames - 1, style))
    elif content == stream.PROPAGATED and held is not None:
        report = Report(forgotten, signature=_propagated(reader, held, n_frames, style))
    else:
        raise InputError(f"This message cannot stand here in a stream coded by {style.coding}.")
    reader.finish()
    return report


def encode_reply(
    reply: StreamReply, style: Style, model: Model, signatures: Mapping[int, U32 | None]
) -> bytes:
    """Only the first edition sends the `signatures` of its downloads."""
    writer = BitWriter()
    writer.field(reply.answers, 1)
    writer.field(reply.changed, 1)
    for views in (reply.dropped, reply.named, [download.view for download in reply.downloads]):
        write_ids(writer, views)
    for download in reply.downloads:
        if style.edition == 1:
            _write_first_download(writer, download, signatures.get(download.view), style, model)
        else:
            _write_download(writer, download, model)
    if style.edition > 1:
        write_ids(writer, [sketch.view for sketch in reply.sketches])
        for sketch in reply.sketches:
            write_features(writer, sketch.codes, (0, 0, *sketch.codes.size), SKETCHED, model.n_words)
    return writer.to_bytes()


def _write_download(writer: BitWriter, download: Download, model: Model) -> None:
    codes = download.codes
    writer.number(download.item, stream.ID_ORDER)
    writer.field(download.label, stream.LABEL_BITS)
    writer.field(download.has_uid, 1)
    writer.number(download.page)
    writer.field(download.is_keyframe, 1)
    writer.field(download.stamp, stream.STAMP_BITS)
    writer.data(download.record)
    write_size(writer, codes.size)
    writer.field(download.has_rivals, 1)
    writer.field(is_part := download.picture_size != codes.size, 1)
    if is_part:
        for value in download.corner:
            writer.number(value, stream.ID_ORDER)
        write_size(writer, download.picture_size)
    writer.field(bool(download.outline), 1)
    for point in download.outline:
        for along in point:
            writer.number(max(round(along), 0), stream.ID_ORDER)
    write_features(writer, codes, (0, 0, *codes.size), PLACED, model.n_words)


def _write_first_download(
    writer: BitWriter, download: Download, signature: U32 | None, style: Style, model: Model
) -> None:
    writer.data(download.record)
    write_size(writer, download.codes.size)
    write_features(writer, download.codes, (0, 0, *download.codes.size), FINE, model.n_words)
    writer.field(signature is not None, 1)
    if signature is not None:
        write_signature(writer, signature, style.level)


def _propagated(reader: BitReader, signature: U32, n_frames: int, style: Style) -> U32:
    for _ in range(n_frames):
        if not (style.repeats and reader.field(1)):
            signature = read_propagated(reader, signature)
    return signature


def _uplink_reader(message: bytes) -> BitReader:
    if len(message) > (most := stream.MAX_UPLINK_BYTES):
        raise LimitError(f"A device's message has at most {most:,} bytes, not {len(message):,}.")
    return BitReader.of(message)
