"""Draw the pictures of docs/verdict.md, from scikit-image's sample photos: python -m docs.verdict_pictures"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from skimage import data

import seenit
from seenit.draw.canvas import save
from seenit.draw.results import draw_result
from seenit.evaluation.scenes import cluttered_scene

IMAGES = Path(__file__).with_name("images")
FLAVOURS = {"Espresso": data.coffee, "Tabby": data.chelsea, "Rocket": data.rocket}


def pack(flavour: str) -> np.ndarray:
    """One brand's pack: all have the same head, and their own picture and word."""
    pixels, face = np.full((560, 400, 3), (244, 238, 222), np.uint8), cv2.FontFace("sans")
    pixels[:290] = cv2.resize(data.astronaut()[:370], (400, 290), interpolation=cv2.INTER_AREA)
    cv2.putText(pixels, "ORBIT TEA", (34, 352), (24, 52, 112), face, 60, 800)
    pixels[380:520, 24:214] = cv2.resize(FLAVOURS[flavour](), (190, 140), interpolation=cv2.INTER_AREA)
    cv2.putText(pixels, flavour, (226, 460), (150, 40, 30), face, 32, 700)
    cv2.putText(pixels, "20 bags, 40 g. Keep dry and out of the sun.", (24, 546), (60, 60, 60), face, 17, 400)
    return pixels


def main() -> None:
    held = cv2.line(pack("Tabby"), (440, 330), (290, 210), (208, 152, 126), 74, cv2.LINE_AA)
    packs = {"match": held, "related": pack("Rocket")}
    queries = {
        name: cluttered_scene([pixels], np.random.default_rng(3), (720, 560)).rgb
        for name, pixels in packs.items()
    }
    with tempfile.TemporaryDirectory() as folder, seenit.open(folder) as db:
        for flavour in ("Espresso", "Tabby"):
            db.add(pack(flavour), label=flavour)
        for name, query in (queries | {"ambiguous": pack("Tabby")[:370]}).items():
            picture = draw_result(query, db.search(query), db.thumbnail, side=480)
            save(picture, IMAGES / f"verdict-{name}.jpg")


if __name__ == "__main__":
    main()
