"""How recordings and hits are put into words, in the terminal and in pictures."""

from datetime import UTC, datetime
from pathlib import PureWindowsPath

from seenit.tracks.records import Recording, TrackHit, TrackResult

_DATES_S = 1e8, 1e10  # times in this range are seconds since 1970


def file_name(source: str) -> str:
    return " + ".join(PureWindowsPath(path).name for path in source.split(" + "))


def span_text(span: TrackHit | Recording) -> str:
    if not _DATES_S[0] < span.start_s <= span.end_s < _DATES_S[1]:
        return f"{span.start_s:z.2f} to {span.end_s:z.2f} s"
    start, end = (datetime.fromtimestamp(seconds, UTC) for seconds in (span.start_s, span.end_s))
    return (
        f"{start:%Y-%m-%d %H:%M:%S} to {end:{'' if end.date() == start.date() else '%Y-%m-%d '}%H:%M:%S} UTC"
    )


def pairs_text(hit: TrackHit) -> str:
    """Name the stored objects and, if there are several, which of the query's each one stands for."""
    if len(hit.objects) == 1:
        return f"object {hit.pairs[0].object}"
    return "objects " + ", ".join(f"{theirs} for {ours}" for ours, theirs in hit.objects.items())


def verdict_text(result: TrackResult) -> str:
    if result.nearest is None:
        return "nothing moved like this"
    if not result:
        distances = f"the nearest is {result.nearest:.4g} away, and the limit {result.max_distance:.4g}"
        return f"nothing moved like this ({distances})"
    count = sum(hit.verified for hit in result.hits)
    hits = f"{count:,} hit{'s' * (count != 1)} within {result.max_distance:.4g}"
    return f"match, {min(result.confidence, 0.99):.0%} sure, {hits}"
