"""A query in a given number of bytes."""

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.errors import InputError
from seenit.search.query import Query
from seenit.wire.bits import BitReader, BitWriter
from seenit.wire.features import Precision, read_features, write_features
from seenit.wire.header import Kind, read_header, write_header


def encode_query(query: Query, model: Model, budget: int) -> bytes:
    writer = BitWriter()
    write_header(writer, Kind.QUERY, model)
    for value in (*query.size, *query.region):
        writer.number(int(value), 10)
    precision = Precision(64)
    best = query.best(precision.capacity(8 * budget - len(writer), model.n_words))
    codes = LocalCodes.of(query.size, best.keypoints, best.vectors, model.vocabulary)
    write_features(writer, codes, query.region, precision, model.n_words)
    return writer.to_bytes()


def decode_query(packet: bytes, model: Model) -> Query:
    reader = BitReader(packet)
    read_header(reader, Kind.QUERY, model)
    w, h, x, y, width, height = (reader.number(10, 1 << 20) for _ in range(6))
    if not width or not height:
        raise InputError("The packet is damaged.")
    codes, n_bits = read_features(reader, (w, h), (x, y, width, height), model.n_words)
    reader.finish()
    vectors = model.vocabulary.reconstruct(codes.words, codes.residuals, n_bits)
    return Query((w, h), (x, y, width, height), codes.keypoints, vectors)
