"""Two pictures laid on each other, with their differences marked: in a picture, or a page with a slider."""

import base64
import json
import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import PurePath

import cv2
import numpy as np

from seenit.draw.canvas import BACKGROUND, DIFFERENCE, MARGIN, MUTED, PICTURE_SUFFIXES, Canvas, save
from seenit.errors import InputError
from seenit.features.geometry import corners_of, for_opencv
from seenit.jit.arrays import U8
from seenit.media.files import check_replaceable, printable, writing
from seenit.media.given import located_name
from seenit.media.photos import Photo, PhotoSource, read_photo
from seenit.records.results import Hit, Result
from seenit.search.comparing import compare, homography_of

SUFFIXES = (*PICTURE_SUFFIXES, ".html")
_SIDE, _PAGE_SIDE = 800, 2000
_HEADER = 76
_AROUND = 0.25  # of the first picture's extent: how much of the second is shown round it
_MARK = '<meta name="generator" content="seenit">'
_PAGE = """<!doctype html>
<html lang="en">{mark}<meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Differences</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }}
main {{ max-width: 1100px; margin: auto; }}
{style}</style>
<main><h1>Differences</h1></main>
<script type="module">
{script}
const shown = {shown};
for (const picture of [shown.first, shown.second]) {{
  picture.image = Object.assign(new Image(), {{ src: picture.url }});
  await picture.image.decode();
}}
document.querySelector("main").append(slider(shown));
</script></html>
"""


@dataclass(frozen=True, eq=False)
class Overlay:
    """One picture placed in another. See `overlay`."""

    first: Photo
    second: Photo
    hit: Hit  # the first in the second, with the `differences`

    def picture(self) -> U8:
        """Return, as RGB, the two side by side in the second's frame, with the differences marked in both."""
        outline = np.array(self.hit.outline)
        reach = _AROUND * np.ptp(outline, axis=0)
        low, high = np.clip([outline.min(0) - reach, outline.max(0) + reach], 0, self.second.size)
        scale = _SIDE / max(high - low)
        width, height = np.maximum((scale * (high - low)).round(), 1).astype(int).tolist()
        panel_from_second = np.array([[scale, 0, -scale * low[0]], [0, scale, -scale * low[1]], [0, 0, 1]])
        room = max(width, 280)
        canvas = Canvas(2 * room + 3 * MARGIN, _HEADER + height + MARGIN)
        count = len(self.hit.differences)
        canvas.text(f"{count or 'No'} plain difference{'s' * (count != 1)}", MARGIN, 34, 17, bold=True)
        placed = (self.first, homography_of(self.hit)), (self.second, np.eye(3))
        for number, ((photo, second_from_photo), name) in enumerate(zip(placed, self._names, strict=True)):
            panel = Canvas(width, height)
            panel.paste(_warped(photo, panel_from_second @ second_from_photo, (width, height)), 0, 0)
            for box in self.hit.differences:
                panel.outline((corners_of(box) - low) * scale, DIFFERENCE)
            left = MARGIN + number * (room + MARGIN)
            canvas.paste(panel.pixels, left, _HEADER)
            canvas.text(name, left, _HEADER - 12, 14, MUTED, room=room)
        return canvas.pixels

    def html(self) -> str:
        """Return a page that holds both pictures and needs nothing else, with a slider between them."""
        shown: dict[str, object] = {"outline": self.hit.outline, "differences": self.hit.differences}
        for key, photo, name in zip(("first", "second"), (self.first, self.second), self._names, strict=True):
            url = "data:image/jpeg;base64," + base64.b64encode(jpeg_of(photo.rgb)).decode()
            shown[key] = {"url": url, "size": photo.size, "name": name}
        library = files("seenit") / "server" / "static" / "lib"
        script, style = ((library / f"slider.{kind}").read_text("utf-8") for kind in ("js", "css"))
        text = json.dumps(shown).replace("<", "\\u003c")  # a file's name must not end the script
        return _PAGE.format(mark=_MARK, style=style, script=script, shown=text)

    def save(self, target: str | os.PathLike[str]) -> None:
        """Write the page to a .html, or the picture to a .png, .jpg or .webp."""
        if check_suffix(target) != ".html":
            save(self.picture(), target)
            return
        page = self.html()
        with writing(target) as path:
            check_replaceable(path, _MARK.encode())
            path.write_text(page, "utf-8")

    @property
    def _names(self) -> list[str]:
        named = (self.first, "First"), (self.second, "Second")
        return [printable(PurePath(photo.name).name) if photo.name else word for photo, word in named]


def overlay(first: PhotoSource, second: PhotoSource, result: Result | None = None) -> Overlay:
    """Lay one picture on another, to `save` with their differences. `result` is that of `compare`, if known.

    Raises `InputError` if they have nothing in common.
    """
    first, second = located_name(first), located_name(second)
    result = compare(first, second) if result is None else result
    if (hit := next((each for each in (*result.hits, *result.related) if each.outline), None)) is None:
        raise InputError("The two pictures have nothing in common, so they cannot be aligned.")
    return Overlay(read_photo(first, _PAGE_SIDE), read_photo(second, _PAGE_SIDE), hit)


def check_suffix(target: str | os.PathLike[str]) -> str:
    if (suffix := PurePath(target).suffix.lower()) not in SUFFIXES:
        raise InputError(f"Differences are saved as .html, .png, .jpg or .webp, unlike {target}.")
    return suffix


def jpeg_of(rgb: U8) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 92])[
        1
    ].tobytes()


def _warped(photo: Photo, panel_from_photo: np.ndarray, size: tuple[int, int]) -> U8:
    """Warp at twice the size and reduce, since a warp does not average."""
    height, width = photo.rgb.shape[:2]
    warp = np.diag([2, 2, 1]) @ panel_from_photo @ np.diag([photo.size[0] / width, photo.size[1] / height, 1])
    large = cv2.warpPerspective(
        photo.rgb, for_opencv(warp), (2 * size[0], 2 * size[1]), borderValue=BACKGROUND
    )
    return np.asarray(cv2.resize(large, size, interpolation=cv2.INTER_AREA), np.uint8)
