"""Codebooks and messages as bytes."""

import contextlib
import io

import numpy as np
import pytest
from PIL import Image
from skimage import data

from seenit.codes.model import Model
from seenit.errors import InputError
from seenit.wire import landmarks as messages
from seenit.wire.bits import BitReader, BitWriter
from seenit.wire.codebooks import Layer, PoolBook, WordBook, decode_codebook, encode_codebook, n_terms
from seenit.wire.pictures import decode_picture, encode_picture

MODEL = Model.shipped()
TERMS = n_terms(MODEL)


def word_book(count=88, rate=40):
    return WordBook(np.random.default_rng(count).choice(TERMS, count, replace=False), rate, 40)


def pool_book(n_pools):
    rng, layers = np.random.default_rng(n_pools), []
    for depth, size in enumerate(PoolBook.layer_sizes(n_pools, 64_000, TERMS)):
        terms = np.stack([rng.choice(TERMS, size, replace=False) for _ in range(n_pools)])
        layers.append(Layer.of(terms, np.full(n_pools, 0.8**depth), np.full(n_pools, size / TERMS)))
    return PoolBook(n_pools, 2, 20, tuple(layers))


def bag(rate, seed=0):
    return (np.random.default_rng(seed).random(TERMS) < rate).astype(np.float32)


def coded(book, photo, bits):
    book.write_code(writer := BitWriter(), photo, bits)
    return book.read_code(BitReader.of(writer.to_bytes()), bits), len(writer)


def test_a_book_of_words_is_laid_out_as_documented():
    packet = encode_codebook(WordBook(np.array([1, 65_535]), 40, 30), 0xDEADBEEF, MODEL)
    fields = f"{0xDEADBEEF:032b}0{2:08b}{40:08b}{30:08b}{1:016b}{65_535:016b}"
    assert "".join(f"{byte:08b}" for byte in packet[3:]) == fields + "0" * 7


def test_any_first_part_of_a_book_of_words_is_a_book():
    book = word_book(WordBook.capacity(1500, TERMS))
    packet = encode_codebook(book, 7, MODEL)
    assert 1484 < 8 * len(packet) <= 1500
    for size in range(11, len(packet) + 1):
        part = decode_codebook(packet[:size], 7, MODEL)
        assert part.terms.tolist() == book.terms[: (size - 11) // 2].tolist()
        fired = coded(part, bag(0.2), 64)[0]
        assert fired.tolist() == (bag(0.2)[book.terms[: len(fired)]] > 0).tolist()


@pytest.mark.parametrize("n_pools", [1, 2, 3, 17, 64])
def test_pools_fit_their_budget_and_survive_the_trip(n_pools):
    book = pool_book(n_pools)
    packet = encode_codebook(book, 7, MODEL)
    assert len(packet) <= 8000
    assert np.array_equal(decode_codebook(packet, 7, MODEL).scores(bag(0.05)), book.scores(bag(0.05)))
    half = decode_codebook(packet[: len(packet) // 2], 7, MODEL)
    assert 0 < len(half.layers) < 4
    assert all(np.array_equal(a.terms, b.terms) for a, b in zip(half.layers, book.layers, strict=False))


@pytest.mark.parametrize("bits", [8, 9, 15, 16, 33, 64, 255])
@pytest.mark.parametrize("rate", [0, 0.15, 0.6, 1])
def test_no_code_outgrows_its_bits(bits, rate):
    book, photo = word_book(), bag(rate, bits)
    fired, size = coded(book, photo, bits)
    assert size <= bits
    assert fired.tolist() == (photo[book.terms[: len(fired)]] > 0).tolist()


def test_entropy_coding_carries_more_words_than_bits():
    assert np.mean([len(coded(word_book(), bag(40 / 256, seed), 56)[0]) for seed in range(10)]) > 70


@pytest.mark.parametrize(("n_pools", "bits"), [(1, 8), (12, 8), (64, 8), (12, 18), (12, 64), (3, 255)])
def test_a_pooled_code_names_the_best_pool(n_pools, bits):
    book, photo = pool_book(n_pools), bag(0.03)
    photo[book.layers[0].terms[-1]] = photo[book.layers[1].terms[-1]] = 1
    scores, size = coded(book, photo, bits)
    assert size <= bits
    assert scores.argmax() == n_pools - 1
    assert len(coded(book, 0 * photo, bits)[0]) == 0


@pytest.mark.parametrize(
    "position", [(59.33, 18.07), (-90, -180), (90, 180), (0, 179.99999), (-16.8, -179.99)]
)
def test_a_position_takes_nine_bytes_and_is_right_to_a_few_metres(position):
    packet = messages.encode_position(position, MODEL)
    heard = messages.decode_message(packet, MODEL, None).position
    assert len(packet) == 9
    assert np.abs((np.subtract(heard, position) + 180) % 360 - 180).max() < 2.2e-5


def test_a_picture_is_the_best_that_fits_or_is_not_sent():
    picture = encode_picture(data.camera(), 4000)
    assert 3000 < len(picture) <= 4000
    expected = np.asarray(Image.fromarray(data.camera()).resize((400, 400)), float)
    assert np.abs(decode_picture(picture).grey - expected).mean() < 7
    assert encode_picture(data.camera(), 100) is None
    assert encode_picture(np.zeros((20, 640), np.uint8), 4000) is None


def test_a_picture_that_is_large_or_damaged_is_refused():
    Image.new("L", (2000, 100)).save(large := io.BytesIO(), "WEBP")
    for picture in (large.getvalue(), b"", encode_picture(data.camera()[:64, :64], 4000)[:-50]):
        with pytest.raises(InputError):
            decode_picture(picture).grey  # noqa: B018


def test_a_codebook_under_another_tag_is_refused():
    with pytest.raises(InputError, match="not the codebook"):
        decode_codebook(encode_codebook(word_book(), 7, MODEL), 8, MODEL)


def test_damaged_packets_are_read_or_refused():
    rng, books = np.random.default_rng(0), {"words": word_book(), "pools": pool_book(5)}
    for book in books.values():
        code = messages.encode_codes([(7, book)] * 2, bag(0.1), 64, MODEL, final=False, longest=True)[0]
        assert len(messages.decode_message(code, MODEL, lambda tag, form: books[form]).codes) == 2
        for _ in range(150):
            up, down = bytearray(code), bytearray(encode_codebook(book, 7, MODEL)[:700])
            up[rng.integers(3, len(up))] = down[rng.integers(7, 30)] = rng.integers(256)
            with contextlib.suppress(InputError):
                messages.decode_message(bytes(up), MODEL, lambda tag, form: books[form])
            with contextlib.suppress(InputError):
                assert coded(decode_codebook(bytes(down), 7, MODEL), bag(0.1), 64)[1] <= 64
