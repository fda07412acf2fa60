"""A small shop's files, and ways to look at its page."""

import io

import numpy as np
from PIL import Image

from tests.pictures import picture, save

PHONE, DESKTOP = {"width": 390, "height": 720}, {"width": 1280, "height": 800}
STOCK = """\
author;price;shelf;more
dune-front.jpg;Dune;B-1;Herbert;12,50;A;https://shop.example/dune
dune-back.jpg;Dune;B-1;;;;
emma.jpg;Emma;B-2;Austen;9,00;B;javascript:alert(1)
lost.jpg;Lost;B-3;;;;
"""
SERIOUS = """axe.run({ resultTypes: ["violations"] }).then(({ violations }) => violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`)))
"""


def write_shop(folder, first_headings="file;Title;SKU;"):
    """Return the photos of two books, with seeds 0 to 2, and their list."""
    files = [
        save(folder / f"{name}.jpg", seed) for seed, name in enumerate(["dune-front", "dune-back", "emma"])
    ]
    (folder / "stock.csv").write_text(first_headings + STOCK, encoding="utf-8")
    return [*files, folder / "stock.csv"]


def on_desk(seed, shift=0):
    """An upright JPEG of a picture on a grey desk, with the same clutter round it each time."""
    rng = np.random.default_rng(99)
    desk = np.kron(rng.integers(95, 165, (40, 30), np.uint8), np.ones((14, 14), np.uint8))
    photo = np.dstack([desk] * 3)
    photo[120 + shift : 440 + shift, 90 + shift : 330 + shift] = np.rot90(picture(seed))
    Image.fromarray(photo).save(buffer := io.BytesIO(), "JPEG", quality=88)
    return buffer.getvalue()
