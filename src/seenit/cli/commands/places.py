"""`seenit places`: scenes, rooms and routes."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Jobs, Json, open_collection
from seenit.errors import InputError

if TYPE_CHECKING:
    from seenit.evaluation.places import Confusion
    from seenit.places.records import Location

InSequence = Annotated[
    bool, typer.Option("--sequence", help="The pictures are one camera's frames: use the past ones too.")
]
Fast = Annotated[bool, typer.Option("--fast", help="Leave out the photo engine's verified matches.")]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="SCORE", help="The least score of a known place; by default calibrated."),
]

_LARGEST_MATRIX = 24  # places; of more, only the commonest mistakes are listed

commands = Commands("places", "Learn scenes, rooms and routes, and ask where you are.")


@commands.add("learn", "home rooms/", "home new-photos/ --place attic", "campus walk.mp4 --neural")
def learn(
    db: Db,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH", help="Folders named by place, CSV lists, or videos.")
    ],
    place: Annotated[str | None, typer.Option(metavar="NAME", help="The place that they all show.")] = None,
    route: Annotated[
        bool | None, typer.Option(help="Whether they follow each other along a route; by default guessed.")
    ] = None,
    method: Annotated[
        Literal["auto", "pictures", "places"] | None,
        typer.Option(
            help="`pictures` and `places` are the plain language model of each; `auto` is the best."
        ),
    ] = None,
    normalisation: Annotated[
        Literal["joint", "pair"] | None, typer.Option(help="Of relations: over all pairs, or for each pair.")
    ] = None,
    neural: Annotated[
        bool | None, typer.Option(help="Use DINOv2-small too, from the model hub. Needs seenit[neural].")
    ] = None,
    neural_model: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Use it from this folder.")
    ] = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Learn places, creating DB if it is missing.

    On a route, each frame is a place, named by its label or else its file or time.
    """
    if neural_model and neural is False:
        raise InputError("Give --neural-model or --no-neural, not both.")
    settings: dict[str, Any] = {
        "method": method,
        "normalisation": normalisation,
        "neural": neural_model or neural,
    }
    with open_collection(db, create=True) as collection, output.progress("Learning") as advance:
        report = collection.places.learn(
            paths, place=place, route=route, jobs=jobs, progress=advance, **settings
        )
        accuracy = collection.places.tuning().accuracy
    if as_json:
        output.print_json(report)
        return
    for cause in report.skipped:
        output.warn("Skipped", cause)
    pictures = output.count(report.learned + report.unchanged, "picture")
    unchanged = f" ({report.unchanged:,} unchanged)" if report.unchanged else ""
    output.say(f"Learned {pictures} of {output.count(report.places, 'place')}{unchanged}.")
    if report.moved:
        output.note(f"{output.count(report.moved, 'picture')} had moved, and lost the old name.")
    for name in report.routes if route is None else ():
        output.note(f"{output.short(name)} was taken as a route; --no-route says that it is not.")
    if accuracy is not None:
        output.note(f"Held out in turn, {accuracy:.0%} of the learned pictures find their place.")


@commands.add("locate", "home photo.jpg", "home a.jpg b.jpg --group", "campus 0 --sequence")
def locate(
    db: Db,
    queries: Annotated[
        list[str],
        typer.Argument(
            metavar="QUERY", help="Photos, folders, lists or videos; or a camera's number or URL."
        ),
    ],
    sequence: InSequence = False,
    group: Annotated[
        bool, typer.Option("--group", help="The photos show one place: give one answer.")
    ] = False,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="The most candidates for a query.")] = 3,
    fast: Fast = False,
    threshold: Threshold = None,
    as_json: Json = False,
) -> None:
    """Say where pictures were taken, or "unknown"."""
    from seenit.evaluation.places import locate_all
    from seenit.media.listing import expand

    if sequence and group:
        raise InputError("Give --sequence or --group, not both.")
    options: dict[str, Any] = {"top": top, "fast": fast, "threshold": threshold}
    statuses = set()
    with open_collection(db) as collection:
        places = collection.places
        places.warm()
        ask = places.follow(**options) if sequence else partial(places.locate, **options)
        answers: Any
        if group:
            answers = [(None, places.locate_group([each.path for each in expand(queries)], **options))]
        elif len(queries) == 1 and _is_live(queries[0]):
            answers = ((None, location) for location in _watch(ask, queries[0]))
        else:
            answers = locate_all(ask, list(expand(queries)))
        for query, answer in answers:
            if isinstance(answer, InputError):
                statuses.add(2)
                output.print_failure(query.path, str(answer), as_json)
            else:
                statuses.add(0 if answer else 1)
                _print_location(answer, as_json)
    if not statuses:
        raise InputError(f"{queries[0]} holds no pictures to locate.")
    raise typer.Exit(0 if 0 in statuses else max(statuses))


def _is_live(query: str) -> bool:
    return "://" in query or (query.removeprefix("/dev/video").isdecimal() and not os.path.isdir(query))  # noqa: PTH112


def _watch(ask: Callable[[Any], "Location"], source: str) -> Iterator["Location"]:
    from seenit.live.sources import open_source

    with open_source(source) as (frames, _):
        for frame in frames:
            yield replace(ask(frame.photo.rgb), frame=frame.number, time_s=frame.time_s)


def _print_location(location: "Location", as_json: bool) -> None:
    if as_json:
        output.print_json(
            {key: value for key, value in vars(location).items() if key not in ("trail", "concepts")}
        )
        return
    name = output.short(location.query) + ("" if location.time_s is None else f" {location.time_s:.2f} s")
    others = ", ".join(f"{each.place} {each.score:.2f}" for each in location.candidates[bool(location) :])
    answer = (f"{location.place} {location.score:.2f}", "green") if location else ("unknown", "yellow")
    where = "" if location.along is None else f"  {location.along:.1%} along {output.short(location.route)}"
    where += "  at {:.6f}, {:.6f}".format(*location.position) if location.position else ""
    output.say(
        name, "  ", answer, where, (f"  {'then' if location else 'nearest'} {others}" * bool(others), "dim")
    )


@commands.add("list", "home")
def list_places(db: Db, as_json: Json = False) -> None:
    """List the places that have been learned."""
    with open_collection(db) as collection:
        places = collection.places.list()
    if not output.print_records(
        places, as_json, ["place", "pictures", "route"], lambda p: (p.name, p.pictures, output.short(p.route))
    ):
        output.note("There are no places yet: `seenit places learn` adds some.")


@commands.add("remove", "home attic", "campus walk.mp4")
def remove(
    db: Db,
    names: Annotated[list[str], typer.Argument(metavar="NAME", help="Places, or the paths of whole routes.")],
    as_json: Json = False,
) -> None:
    """Forget places or routes."""
    from seenit.media.files import source_of

    with open_collection(db) as collection:
        places = collection.places.list()
        known, routes = {place.name for place in places}, {place.route for place in places}
        sources = {name: collection.source_prefix + source_of(name) for name in names}
        meant = [sources[name] if name not in known and sources[name] in routes else name for name in names]
        removed = collection.places.remove(*meant)
    said = f"Removed {output.count(removed, 'picture')}."
    output.print_outcome({"removed": meant, "pictures": removed}, as_json, said)


@commands.add("eval", "home test-rooms/", "campus night.csv --sequence --within 3")
def evaluate(
    db: Db,
    queries: Annotated[
        list[str],
        typer.Argument(metavar="QUERIES", help="CSV lists with labels, or folders named by place."),
    ],
    sequence: InSequence = False,
    group: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Ask N pictures of a place at a time.")
    ] = 1,
    within: Annotated[
        int, typer.Option(min=0, metavar="N", help="On a route, allow N places either way.")
    ] = 0,
    fast: Fast = False,
    threshold: Threshold = None,
    as_json: Json = False,
) -> None:
    """Score places on pictures whose right answers you know, with a confusion matrix.

    A picture without a label, or with one that was never learned, should be "unknown".
    """
    from seenit.evaluation.places import evaluate_places

    options: dict[str, Any] = {"fast": fast, "threshold": threshold}
    with open_collection(db) as collection, output.progress("Locating") as advance:
        marks = evaluate_places(
            collection.places,
            queries,
            sequence=sequence,
            group=group,
            within=within,
            progress=advance,
            **options,
        )
    if as_json:
        output.print_json(marks)
        return
    for cause in marks.unreadable:
        output.warn("Skipped", cause)
    _print_confusion(marks.confusion)
    shares = (
        ("Likeliest place right", marks.best, marks.known),
        ("Answered and right", marks.placed, marks.known),
        ("Unknowns refused", marks.refused, marks.unknown),
    )
    rows = [(what, f"{part:,} of {whole:,} ({part / whole:.1%})") for what, part, whole in shares if whole]
    output.print_table(["", ""], [*rows, ("Time", f"median {marks.median_ms:.1f} ms")])


def _print_confusion(cells: Sequence["Confusion"]) -> None:
    counts = {(cell.expected, cell.answered): cell.count for cell in cells}
    names = [
        *dict.fromkeys(filter(None, [cell.expected for cell in cells] + [cell.answered for cell in cells]))
    ]
    if len(names) <= _LARGEST_MATRIX:
        headings = {name: str(number) for number, name in enumerate(names, 1)} | {None: "?"}
        rows = [
            [
                f"{headings[row]:>2} {row or 'unknown'}",
                *(counts.get((row, column), "·") for column in headings),
            ]
            for row in dict.fromkeys(cell.expected for cell in cells)
        ]
        output.print_table(["expected \\ answered", *headings.values()], rows)
    else:
        mistakes = sorted(
            (cell for cell in cells if cell.expected != cell.answered), key=lambda cell: -cell.count
        )
        rows = [[cell.expected or "unknown", cell.answered or "unknown", cell.count] for cell in mistakes]
        output.print_table(["expected", "answered", "times"], rows[:_LARGEST_MATRIX])
        if len(rows) > _LARGEST_MATRIX:
            output.say(f"and {len(rows) - _LARGEST_MATRIX:,} more, which --json lists")
    output.say()
