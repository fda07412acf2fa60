"""A result as a notebook shows it: the photo with its hits outlined, beside what is known of them."""

import base64
import os
import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from seenit.errors import InputError
from seenit.media.files import is_url, printable
from seenit.media.given import located
from seenit.media.listing import is_video
from seenit.media.moments import Moment
from seenit.media.photos import frame_pixels, read_photo, thumbnail
from seenit.records.items import display_name, file_name
from seenit.records.recent import kept_photo
from seenit.records.results import Hit, Result

_SIDE = 480  # pixels
_MOST_HITS, _MOST_CHARACTERS = 12, 160
_COLOURS = ("#34e0a1", "#ffc43d", "#54b6ff", "#ff7aa8", "#ba94ff", "#ff944d")
_MUTED, _DIFFERENCE = "#969fb0", "#ff5454"
_VERDICTS = {
    "match": ("Match", _COLOURS[0]),
    "likely": ("Likely", _COLOURS[2]),
    "ambiguous": ("Ambiguous", _COLOURS[1]),
    "none": ("No match", _MUTED),
}
_PILL = "color:#10131a;border-radius:1em;padding:.1em .6em;font-weight:600;white-space:nowrap;background:"
_CELL = '<td style="text-align:left;vertical-align:top;padding:.3em .5em;overflow-wrap:anywhere">'


def html_of(result: Result) -> str:
    word, colour = ("Not read", _DIFFERENCE) if result.error else _VERDICTS[result.verdict]
    notes = [result.error or file_name(result.query)]
    notes += [f"{min(result.confidence, 0.99):.0%} sure"] * bool(result)
    notes += ["part of the collection could not be searched"] * (not (result.complete or result.error))
    shown = [
        (hit, _COLOURS[at % len(_COLOURS)] if hit.verified else _MUTED) for at, hit in enumerate(result.hits)
    ]
    shown = shown[:_MOST_HITS] or [(hit, _MUTED) for hit in result.related[:1]]
    rows = [_row(number, *each, like=not result.hits) for number, each in enumerate(shown, 1)]
    if (more := len(result.hits) - _MOST_HITS) > 0:
        rows.append(f"<tr><td></td>{_CELL}and {more:,} more</td></tr>")
    return (
        # Those classes keep MathJax from taking two prices for a formula.
        '<div class="tex2jax_ignore mathjax_ignore">'
        f'<p><span style="{_PILL}{colour}">{word}</span> {_text(" · ".join(filter(None, notes)), 400)}</p>'
        '<div style="display:flex;flex-wrap:wrap;gap:1em;align-items:flex-start">'
        f'{_picture(result, shown)}<table style="margin:0;max-width:32em">{"".join(rows)}</table></div></div>'
    )


def still_of(query: Any, result: Result) -> Any:
    """Return what to draw as the query: of a video, a frame that matched."""
    if not (isinstance(query, str | os.PathLike) and is_video(query)):
        return query
    best = next(iter((*result.hits, *result.related)), None)
    middle_s = ((best.query_start_s or 0) + (best.query_end_s or 0)) / 2 if best else 0
    return frame_pixels(Moment(query, middle_s))


def _row(number: int, hit: Hit, colour: str, like: bool) -> str:
    name = display_name(hit.id, hit.label or hit.uid, hit.source)
    facts: list[object] = [
        f"id {hit.id}",
        hit.label and hit.uid and f"uid {hit.uid}",
        hit.page and f"page {hit.page}",
    ]
    facts += [hit.start_s is not None and f"{hit.start_s:.1f} to {hit.end_s or 0:.1f} s"]
    facts += [bool(hit.differences) and "differs in the red boxes"]
    facts += [not hit.verified and "unverified", *(f"{key}={value}" for key, value in hit.metadata.items())]
    named = f"<b>{_text(name)}</b>"
    return (
        f'<tr>{_CELL}<span style="{_PILL}{colour}">{number}</span></td>'
        f"{_CELL}{f'Like {named}, but not it' if like else named}<br>"
        f"{_text(' · '.join(each for each in facts if isinstance(each, str) and each))}</td></tr>"
    )


def _picture(result: Result, shown: Sequence[tuple[Hit, str]]) -> str:
    """Return nothing if the photo is no longer at hand, or is plainly another by now."""
    source = kept_photo(result)
    if source is None and (not result.query or result.error or is_url(result.query)):
        return ""
    try:
        photo = read_photo(still_of(located(result.query) if source is None else source, result), _SIDE)
        jpeg = thumbnail(photo, _SIDE)
    except InputError:
        return ""
    if result.query_size and tuple(result.query_size) != photo.size:
        return ""
    scale = _SIDE / max(photo.size)
    width, height = (round(each * scale) for each in photo.size)
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" stroke-linejoin="round">'
        f'<image width="{width}" height="{height}" href="{_data("image/jpeg", jpeg)}"/>'
        f"{''.join(_marks(shown, scale, width, height))}</svg>"
    )
    # As an image, it is kept where a notebook that is not trusted has its markup cleaned.
    address = _data("image/svg+xml", drawing.encode())
    return f'<img alt="The photo, with its hits outlined" style="max-width:100%" src="{address}">'


def _marks(shown: Sequence[tuple[Hit, str]], scale: float, width: int, height: int) -> Iterator[str]:
    for number, (hit, colour) in reversed(list(enumerate(shown, 1))):
        if not hit.outline:
            continue
        corners = [(x * scale, y * scale) for x, y in hit.outline]
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
        yield f'<polygon points="{points}" fill="none" stroke="#10131a" stroke-width="6" opacity=".6"/>'
        yield f'<polygon points="{points}" fill="none" stroke="{colour}" stroke-width="3"/>'
        for box in hit.differences:
            sides = 'x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"'.format(
                *(each * scale for each in box)
            )
            yield f'<rect {sides} fill="none" stroke="{_DIFFERENCE}" stroke-width="2"/>'
        x, y = min(corners, key=sum)
        x, y = min(max(x, 13), width - 13), min(max(y, 13), height - 13)
        yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="12" fill="{colour}"/>'
        yield f'<text x="{x:.1f}" y="{y + 5:.1f}" text-anchor="middle" font-weight="bold" font-size="14">'
        yield f"{number}</text>"


def _text(text: str, most: int = _MOST_CHARACTERS) -> str:
    cut = printable(text[:most]) + "…" * (len(text) > most)
    return escape(re.sub(r"[\x00-\x1f]", " ", cut))


def _data(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
