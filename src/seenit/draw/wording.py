"""How hits are put into words, in the terminal and in pictures."""

from collections.abc import Iterable, Mapping
from typing import Any

from seenit.landmarks.records import REACH_M, LandmarkResult
from seenit.records.items import display_name
from seenit.records.results import Hit


def name_of(hit: Hit) -> str:
    return display_name(hit.id, hit.label or hit.uid, hit.source)


def details_of(hit: Hit) -> str:
    """Say how well, and when, a hit matched."""
    details = [f"{hit.inliers} points" if hit.verified else f"unverified, score {hit.score:.2f}"]
    if hit.query_start_s is not None and hit.query_end_s is not None:
        details = [f"at {clock(hit.query_start_s)} to {clock(hit.query_end_s)} of the query"]
        if hit.start_s is not None and hit.end_s is not None:
            speed = (hit.end_s - hit.start_s) / (hit.query_end_s - hit.query_start_s)
            details += [f"{speed:.2f}× as fast"] * (abs(speed - 1) > 0.05)
    if hit.page is not None:
        details.insert(0, f"page {hit.page}")
    if hit.mirrored:
        details.append("mirrored")
    if hit.start_s is not None and hit.end_s is not None:
        details.insert(0, f"{clock(hit.start_s)} to {clock(hit.end_s)}")
    return ", ".join(details)


def in_query_order(hits: Iterable[Hit]) -> list[Hit]:
    """Put the hits of a video query in the order in which it shows them. Other hits keep theirs."""
    return sorted(hits, key=lambda hit: hit.query_start_s or 0)


def likeness_of(related: Hit) -> str:
    """Say why an item that shares a part with the query is not it."""
    if related.query_start_s is not None:
        return "nothing shows that it is the same footage"
    count = len(related.differences)
    return f"differs in {count} {'place' if count == 1 else 'places'}" if count else "too little of it agrees"


def cost_of(result: LandmarkResult) -> str:
    """Say what a landmark search sent and used."""
    if result.step == "position":
        return f"No geotagged photo lies within {REACH_M:,.0f} m"
    more = {"features": " and some features", "picture": ", features and a small picture"}.get(
        result.step, ""
    )
    used = f"{result.codebook_bits:,} bits of codebook"
    return f"A code of {result.code_bits} bits{more}, {result.sent_bytes:,} bytes up in all; {used}"


def metadata_text(metadata: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in metadata.items())


def clock(seconds: float) -> str:
    """Write a time as a player does: 1:02.5, or 1:00:02.5."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{f'{minutes // 60}:{minutes % 60:02}' if minutes >= 60 else minutes}:{tenths / 10:04.1f}"
