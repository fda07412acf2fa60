import numpy as np
import pytest

from seenit.errors import InputError
from seenit.wire.bits import BitReader, BitWriter, chances_of, sorted_bits


def text_of(writer):
    return "".join(f"{byte:08b}" for byte in writer.to_bytes())[: len(writer)]


@pytest.mark.parametrize("width", [0, 1, 7, 8, 9, 33, 64])
def test_fields_are_packed_most_significant_bit_first(width):
    values = np.random.default_rng(width).integers(2**width, size=13, dtype=np.uint64)
    writer = BitWriter()
    writer.fields(values, width)
    assert text_of(writer) == "".join(f"{value:064b}"[64 - width :] for value in values.tolist())
    assert BitReader.of(writer.to_bytes()).fields(13, width).tolist() == values.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_is_read_back_to_the_bit(seed):
    rng = np.random.default_rng(seed)
    count, limit, number = int(rng.integers(60)), int(rng.integers(1, 20_000)), int(rng.integers(2**seed))
    chances = chances_of(rng.random(count) ** 6)
    flags, values = rng.random(count) < rng.random(), np.sort(rng.integers(limit, size=count))
    writer = BitWriter()
    writer.flags(flags, chances)
    writer.number(number, seed % 11)
    writer.flags(flags)
    writer.data(np.full(seed, 255, np.uint8))
    start = len(writer)
    writer.sorted(values, limit)
    assert len(writer) - start == sorted_bits(count, limit)

    reader = BitReader.of(writer.to_bytes())
    assert reader.flags(count, chances).tolist() == flags.tolist()
    assert reader.number(seed % 11) == number
    assert reader.flags(count).tolist() == flags.tolist()
    assert reader.data().tobytes() == b"\xff" * seed
    assert reader.sorted(count, limit).tolist() == values.tolist()
    assert reader.position == len(writer)
    reader.finish()


def test_flags_cost_their_information():
    rng = np.random.default_rng(0)
    probabilities = rng.uniform(0.01, 0.3, 2000)
    flags = rng.random(2000) < probabilities
    information = -np.log2(np.where(flags, probabilities, 1 - probabilities)).sum()
    given, learned = BitWriter(), BitWriter()
    given.flags(flags, chances_of(probabilities))
    learned.flags(np.ones(190, bool))
    assert information - 1 < len(given) < information + 3
    assert len(learned) <= 7


def test_values_that_do_not_fit_are_never_cut():
    writer = BitWriter()
    for write in (
        lambda: writer.field(8, 3),
        lambda: writer.fields(np.array([8]), 3),
        lambda: writer.sorted(np.array([2, 1]), 9),
    ):
        with pytest.raises(ValueError, match=r"fit|ascend"):
            write()


@pytest.mark.parametrize("packet", [b"", bytes(100), b"\0\0\0\0\1" + b"\xff" * 20])
def test_a_huge_length_is_refused_without_being_allocated(packet):
    with pytest.raises(InputError):
        BitReader.of(packet).data()
