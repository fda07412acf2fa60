"""Small pictures for the tests of groups."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from tests.pictures import sample


def photo(name):
    return ImageOps.contain(Image.fromarray(sample(name)), (360, 360))


def saved(picture, quality=90):
    picture.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return buffer.getvalue()


def written(picture, at, text, size, fill="black"):
    picture = picture.copy()
    ImageDraw.Draw(picture).text(at, text, fill, ImageFont.load_default(size))
    return picture


def captioned(picture):
    picture = picture.copy()
    picture.paste("black", (0, picture.height - 44, *picture.size))
    return written(picture, (20, picture.height - 38), "Picture of the week", 26, "white")


def watermarked(picture):
    mask = Image.new("L", (360, 270))
    for y in range(10, 270, 70):
        mask = written(mask, (20, y), "HARBOUR STOCK", 38, 150)
    return Image.composite(Image.new("RGB", mask.size, "white"), ImageOps.fit(picture, mask.size), mask)


def invoice(number):
    page = written(Image.new("RGB", (420, 540), "white"), (130, 30), "INVOICE\nHarbour Supplies", 26)
    page.paste(photo("astronaut").resize((80, 80)), (30, 30))
    page = written(page, (30, 450), "Please quote the number.\nGoods remain ours until paid.", 22)
    return written(
        page, (30, 220), f"Copper wire, 40 m    {np.random.default_rng(number).integers(1e4)}.00", 20
    )


def groups_of(db, pictures, **filters):
    """Add named pictures, and return each group's names and relation."""
    ids = db.add([each if isinstance(each, bytes) else saved(each) for each in pictures.values()], jobs=1).ids
    names = dict(zip(ids, pictures, strict=True))
    return [([names[item] for item in group.ids], group.relation) for group in db.groups(**filters)]
