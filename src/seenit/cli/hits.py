"""Results of a search, for people and for spreadsheets."""

from collections.abc import Iterator

from seenit.cli import output
from seenit.draw.wording import cost_of, details_of, in_query_order, likeness_of, metadata_text, name_of
from seenit.landmarks.records import LandmarkResult
from seenit.media.virtual import AnyPath
from seenit.records.results import Result

_VERDICTS = {
    "match": ("match", "green"),
    "likely": ("likely", "cyan"),
    "ambiguous": ("ambiguous", "yellow"),
    "none": ("no match", "dim"),
}
_MOST_RELATED = 3
_HIT_COLUMNS = [
    "id",
    "label",
    "source",
    "verified",
    "score",
    "inliers",
    "mirrored",
    "start_s",
    "end_s",
    "best_s",
]
CSV_HEADER = [
    "query",
    "verdict",
    "confidence",
    "error",
    *_HIT_COLUMNS,
    "outline",
    "outline_in_item",
    "metadata",
    "page",
    "query_start_s",
    "query_end_s",
    "uid",
]


def print_result(query: AnyPath, result: Result, as_json: bool = False, similar: bool = False) -> None:
    if result.error:
        output.print_failure(query, result.error, as_json)
    elif as_json:
        output.print_json(result)
    else:
        sure = f"{min(result.confidence, 0.99):.0%} sure, " if result else ""
        partly = "" if result.complete else ", part of the collection could not be searched"
        verdict = ("look-alikes", "cyan") if similar and not result else _VERDICTS[result.verdict]
        output.say(f"{query}: ", verdict, (f"  {sure}{result.ms:.0f} ms{partly}", "dim"))
        width = min(40, max((len(name_of(hit)) for hit in result.hits), default=0))
        for hit in in_query_order(result.hits):
            uid, file = (
                hit.label and hit.uid and f"uid {hit.uid}",
                (hit.label or hit.uid) and output.short(hit.source),
            )
            facts = f"id {hit.id}", uid, file, metadata_text(hit.metadata)
            more = "  ".join(filter(None, facts))
            name = (name_of(hit).ljust(width), "bold" if hit.verified else None)
            output.say("  ", name, f"  {details_of(hit)}", (f"  {more}", "dim"))
        for hit in () if result else result.related[:_MOST_RELATED]:
            output.say(("  like ", "dim"), name_of(hit), (f", but {likeness_of(hit)}  id {hit.id}", "dim"))
        if result.position:
            spread = f" ± {result.position_spread_m:.0f} m" if result.position_spread_m else ""
            output.say(("  Taken near {:.5f},{:.5f}".format(*result.position) + spread, "dim"))
        if isinstance(result, LandmarkResult):
            stale = ". Photos here have changed: run `seenit landmarks build`" if result.outdated else ""
            output.say((f"  {cost_of(result)}{stale}", "dim"))


def csv_rows(query: AnyPath, result: Result) -> Iterator[list[object]]:
    """Yield a row for each hit, or one for a query that has none."""
    if result.error:
        yield [str(query), None, None, result.error, *[None] * (len(CSV_HEADER) - 4)]
        return
    start: list[object] = [str(query), result.verdict, round(result.confidence, 4), None]
    for hit in result.hits:
        outlines = hit.outline or (), hit.outline_in_item or ()
        yield [
            *start,
            *(getattr(hit, column) for column in _HIT_COLUMNS),
            *(" ".join(f"({x:.1f} {y:.1f})" for x, y in outline) for outline in outlines),
            metadata_text(hit.metadata),
            hit.page,
            hit.query_start_s,
            hit.query_end_s,
            hit.uid,
        ]
    if not result.hits:
        yield start + [None] * (len(CSV_HEADER) - 4)
