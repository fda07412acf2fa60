"""Mangled archives, workbooks, URLs, documents and videos are read, or give one of seenit's own errors."""

import io
import itertools
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from seenit.media import tables, urls, workbooks
from seenit.media.entries import Entry
from seenit.media.list_rows import read_uploaded_list
from seenit.media.listing import expand
from seenit.media.locating import archive_in
from seenit.media.photos import Photo, open_pages, read_photo
from seenit.media.video import Video
from seenit.media.virtual import open_file
from tests.mangling import flipped, fuzz, mangled
from tests.media.test_tiles import heic
from tests.pictures import picture, write_video
from tests.stores import ods, ods_cell, tarred, workbook, zipped

MEMBERS = {"a/1.jpg": b"one", "a/é" + "x" * 120: b"two", "list.csv": b"file\na/1.jpg"}
ARCHIVES = {
    "zip": lambda: zipped(MEMBERS),
    "stored": lambda: zipped(MEMBERS, zipfile.ZIP_STORED),
    "tar": lambda: tarred(MEMBERS, "w")[:5120],
    "tgz": lambda: tarred(MEMBERS),
}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_archives(kind):
    def read(content):
        for entry in expand(archive_in(io.BytesIO(content), "a.zip")):
            assert not isinstance(entry, Entry) or not isinstance(entry.path, Path)
            if isinstance(entry, Entry):
                open_file(entry.path).close()

    fuzz(ARCHIVES[kind](), read, lambda content, rng: rng.choice([flipped, mangled])(content, rng))


def xlsx():
    def finish(book):
        sheet = book.get_worksheet_by_name("A")
        sheet.write(2, 1, 731, book.add_format({"num_format": "00000"}))
        sheet.write_formula(1, 2, "=1+1", None, 2)
        sheet.merge_range(1, 3, 2, 3, "both", book.add_format())

    return workbook(finish, A=[["file", "uid", "n", "m"], ["a", "x"], ["b"]])


def spreadsheet():
    spanning = ods_cell("00732", 732, 'table:number-rows-spanned="2" table:number-columns-repeated="1"')
    return ods([ods_cell("file") + ods_cell("uid"), ods_cell("a") + spanning, ods_cell("b")])


@pytest.mark.parametrize("make", [xlsx, spreadsheet])
def test_workbooks(make, monkeypatch):
    """Their parts are mangled beneath the zip's checksums, and read without a worker for each."""

    def in_this_process(content, name):
        return workbooks.sheets_in(workbooks.answer_to(content), name)

    def spoilt(content, rng):
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            parts = {name: book.read(name) for name in book.namelist()}
        name = rng.choice([each for each in parts if "sheet" in each or "content" in each or "style" in each])
        markup = parts[name]
        digits = [at for at, byte in enumerate(markup) if chr(byte).isdigit() and at > len(markup) // 3]
        if digits and rng.random() < 0.6:  # which mostly leaves it well-formed
            at = rng.choice(digits)
            markup = markup[:at] + rng.choice([b"0", b"9", b"77", b"-1", b"", b"x"]) + markup[at + 1 :]
        return zipped(parts | {name: markup if markup != parts[name] else mangled(markup, rng)})

    monkeypatch.setattr(tables, "read_sheets", in_this_process)
    fuzz(make(), lambda content: read_uploaded_list(content, "a.xlsx", {}), spoilt, share=0.5)


def anywhere(content, rng):
    at = rng.randrange(len(content))
    return content[:at] + flipped(content[at:], rng)


def test_parquet():
    frame = pd.DataFrame({"file": ["a", None], "uid": [1, 2], "day": pd.to_datetime(["1965-08-01"] * 2)})
    original = frame.to_parquet(compression=None)

    fuzz(original, lambda content: read_uploaded_list(content, "a.parquet", {}), anywhere)


def test_urls():
    def read(url):
        text = url.decode(errors="replace")
        shown = urls.without_secrets(text)
        if text.startswith("https://") and "&sig=hidden&" in text.partition("?")[2]:
            assert "&sig=hidden&" not in shown

    fuzz(b"https://me:pw@[::1]:80/a%20b/c.php?id=3&token=t&sig=hidden&sv=1#x", read)


def test_a_tiled_heic():
    """Its boxes, which we read ourselves, come before the tiles."""
    original = heic(picture(0)[:100, :128].copy())
    end = original.index(b"mdat")

    def in_its_boxes(content, rng):
        at = rng.randrange(end)
        return content[:at] + flipped(content[at:end], rng) + content[end:]

    fuzz(original, lambda content: read_photo(content).rgb, in_its_boxes, share=0.5)


def several(kind):
    first, *others = (Image.fromarray(picture(seed)[:32, :32]) for seed in range(3))
    first.save(file := io.BytesIO(), kind, save_all=True, append_images=others)
    return file.getvalue()


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_documents(kind):
    def read(content):
        with open_pages(content) as pages:
            for number in range(min(pages.count, 3)):
                Photo(pages.read(number), None, 64, None).rgb  # noqa: B018 (which draws it)

    fuzz(several(kind), read, anywhere, share=0.5)


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "mp4", "ts"])
def test_animations_and_videos(kind, tmp_path):
    def read(content):
        with Video(io.BytesIO(content), threads=1) as video:
            for frame in itertools.islice(video.frames(), 5):
                frame.photo().rgb  # noqa: B018 (which decodes it)

    frames = [picture(seed)[:32, :32].copy() for seed in range(3)]
    original = several(kind) if kind.isupper() else write_video(tmp_path / f"a.{kind}", frames).read_bytes()
    fuzz(original, read, anywhere, share=0.5)
