"""Pages of PDF and TIFF files, parts of pictures, and telling animations from stills."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from benchmarks.archive_inputs import book
from seenit.errors import InputError, LimitError
from seenit.media import pages as pages_module
from seenit.media.animations import is_animation
from seenit.media.photos import Photo, open_pages, read_photo
from tests.pictures import cover, picture


def encoded(pictures, kind, **options):
    first, *rest = map(Image.fromarray, pictures)
    first.save(
        file := io.BytesIO(), kind, **options, **({"save_all": True, "append_images": rest} if rest else {})
    )
    return file.getvalue()


def tiff(*pages):
    """Each page is its pixels and its tags."""
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO()) as writer:
        for pixels, tags in pages:
            Image.fromarray(pixels).save(writer, "TIFF", tiffinfo=tags)
            writer.newFrame()
    return file.getvalue()


def locked(pdf):
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%s>>>/ID[<00><00>]" % (b"1" * 64, b"2" * 64)
    return pdf.replace(b"trailer<<", b"trailer<<" + lock)


def all_pages(source):
    with open_pages(source) as pages:
        return [Photo(pages.read(index), None, 320, None).rgb for index in range(pages.count)]


def error_between(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize(
    ("kind", "options"), [("PDF", {"quality": 95}), ("TIFF", {"compression": "tiff_lzw"})]
)
def test_every_page_is_read_in_its_own_colours(kind, options):
    pictures = [picture(0), picture(1).swapaxes(0, 1), picture(2)]
    for read, written in zip(all_pages(encoded(pictures, kind, **options)), pictures, strict=True):
        assert error_between(read, written) < 6


def test_previews_and_masks_are_no_pages_and_each_page_is_turned_by_its_own_tag():
    preview, mask, turned = {254: 1}, {254: 4}, {274: 6}
    file = tiff((picture(0), preview), (picture(1), turned), (picture(2), mask), (picture(3)[..., 0], {}))
    first, second = all_pages(file)
    assert np.array_equal(first, np.rot90(picture(1), -1))
    assert np.array_equal(second[..., 1], picture(3)[..., 0])


def test_a_tiff_is_held_to_our_limit_on_pixels_and_not_to_pillows(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert np.array_equal(read_photo(encoded([picture(0)], "TIFF")).rgb, picture(0))


def test_a_pdf_has_two_pixels_a_point_after_it_is_turned():
    assert read_photo(book([0])).size == (1190, 1684)
    assert read_photo(book([0]).replace(b"/MediaBox", b"/Rotate 90/MediaBox")).size == (1684, 1190)


def test_pdfs_are_drawn_alike_on_many_threads_and_after_reopening():
    pdf = encoded([picture(0)[:64, :64]] * 35, "PDF")
    with ThreadPoolExecutor(3) as pool:
        drawn = [page for pages in pool.map(all_pages, [pdf] * 3) for page in pages]
    assert len(drawn) == 105 and all(np.array_equal(page, drawn[0]) for page in drawn)


@pytest.mark.parametrize(
    ("spoil", "cause"), [(locked, "locked with a password"), (lambda pdf: pdf[:60], "damaged")]
)
def test_a_pdf_that_cannot_be_opened_says_why(spoil, cause):
    with pytest.raises(InputError, match=cause):
        read_photo(spoil(book([0])))


@pytest.mark.parametrize("kind", ["PDF", "TIFF"])
def test_too_many_pages_are_refused(kind, monkeypatch):
    monkeypatch.setattr(pages_module, "MAX_PAGES", 2)
    assert len(all_pages(encoded([picture(0)] * 2, kind))) == 2
    with pytest.raises(LimitError, match="limit of 2 pages"):
        read_photo(encoded([picture(0)] * 3, kind))


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_parts_of_a_held_jpeg_are_those_of_the_file(orientation):
    (tags := Image.Exif())[274] = orientation
    file = encoded([cover(0, (1001, 803))], "JPEG", exif=tags)
    held, box = read_photo(file).held(2), (101, 303, 600, 480)
    assert error_between(held.part(box, 150).rgb, read_photo(file, 150, box).rgb) < 2


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF"])
def test_an_animation_has_several_frames(kind):
    frames = [picture(seed)[:32, :32] for seed in range(2)]
    assert is_animation(encoded(frames, kind))
    assert not is_animation(encoded(frames[:1], kind))
    assert not is_animation(encoded(frames, kind)[:24])
