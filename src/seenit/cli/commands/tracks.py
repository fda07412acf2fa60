"""`seenit tracks add`, `search`, `list` and `remove`."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Json, Top, open_collection
from seenit.cli.groups import Group
from seenit.errors import InputError, NotFoundError
from seenit.records.options import numbers

if TYPE_CHECKING:
    from seenit.tracks.base import BaseTracks
    from seenit.tracks.records import Recording, TrackQuery, TrackResult


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


_FORMATS = "Videos from a fixed camera; CSV, MOTChallenge, CVML or GPX files; or folders of them."
AsCameras = Annotated[bool, _flag("--as-cameras", "The files are cameras that filmed one scene.")]
SharedIds = Annotated[bool, _flag("--shared-ids", "An id means the same object in all those files.")]
Fps = Annotated[
    float | None,
    typer.Option(metavar="RATE", help="Frames a second, if the files count frames; by default 25."),
]
FrameSize = Annotated[
    str | None, typer.Option(metavar="WxH", help="The frame's size, to compare across resolutions.")
]
Offsets = Annotated[
    list[float] | None,
    typer.Option("--offset", metavar="S", help="Seconds to add to a clock; one for each camera."),
]
Cameras = Annotated[
    list[str] | None, typer.Option("--camera", metavar="NAME", help="The name of a camera; one for each.")
]
Independent = Annotated[
    bool | None,
    typer.Option(
        "--independent/--together", help="Each object is an event of its own; by default so for GPX only."
    ),
]


def _reading(
    fps: Fps = None,
    frame_size: FrameSize = None,
    independent: Independent = None,
    shared_ids: SharedIds = False,
    offsets: Offsets = None,
    cameras: Cameras = None,
) -> dict[str, Any]:
    """Turn the options for reading files into keyword arguments, and refuse bad ones once."""
    from seenit.tracks.files import ReadOptions

    size = numbers(frame_size and re.sub("[xX×]", ",", frame_size), "--frame-size", "W,H")
    return vars(ReadOptions(fps, size, offsets or (), cameras or (), independent, shared_ids))


Reading = Annotated[dict[str, Any], Group(_reading)]

commands = Commands("tracks", "Search by motion: when else did things move like this?")


@commands.add(
    "add",
    "mall entrance.mp4",
    "mall monday.csv --fps 30",
    "mall door.xml hall.xml --as-cameras --offset 0 --offset -3.08",
    "junction vehicles.csv --independent",
)
def add(
    db: Db,
    paths: Annotated[list[Path], typer.Argument(metavar="FILE", help=_FORMATS)],
    as_cameras: AsCameras = False,
    keep_copies: Annotated[bool, _flag("--keep-copies", "Keep the same tracks under each name.")] = False,
    *,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Add each video or track file as a recording. One added before is replaced, even under another name."""
    from seenit.tracks.base import recordings_in

    reading["keep_copies"] = keep_copies
    groups, failed = recordings_in(paths, as_cameras or reading["shared_ids"]), False
    with open_collection(db, create=True) as collection, output.progress("Adding") as advance:
        for done, files in enumerate(groups):
            (report := partial(_advance, advance, done, len(groups)))(0)
            try:
                (recording,) = collection.tracks.add(files, as_cameras=True, progress=report, **reading)
            except InputError as error:
                output.complain(output.short(str(error)))
                failed = True
                continue
            if as_json:
                output.print_json(recording)
            else:
                output.say(
                    ("Added ", "green"),
                    f"{recording.name} as recording {recording.id}: {_contents(recording)}.",
                )
                if reading["fps"] is None and recording.space.fps:
                    output.note(
                        f"Its frames were taken as {recording.space.fps:g} a second; --fps overrules."
                    )
                for note in filter(None, (video.note for video in recording.videos)):
                    output.note(note)
    raise typer.Exit(2 if failed else 0)


def _advance(advance: Callable[..., None], done: int, total: int, share: float) -> None:
    advance(done, total, (done + share) / total)


@commands.add(
    "search",
    "mall meeting.csv --draw hits.png",
    "mall --like entrance.mp4 --ids 12,14 --start 60 --end 65 --clips found",
    'junction --sketch "10,110 180,115 240,200"',
)
def search(
    db: Db,
    paths: Annotated[list[Path] | None, typer.Argument(metavar="QUERY_FILE", help=_FORMATS)] = None,
    sketch: Annotated[
        list[str] | None,
        typer.Option(
            metavar='"X,Y X,Y ..."', help="Search by a path, LAT,LON on a map. Repeat for more objects."
        ),
    ] = None,
    like: Annotated[str | None, typer.Option(metavar="RECORDING", help="Search by stored tracks.")] = None,
    ids: Annotated[str | None, typer.Option(metavar="A,B", help="With --like: only these objects.")] = None,
    start: Annotated[float | None, typer.Option(metavar="S", help="With --like: from this time.")] = None,
    end: Annotated[float | None, typer.Option(metavar="S", help="With --like: up to this time.")] = None,
    top: Top = 10,
    max_distance: Annotated[
        float | None,
        typer.Option(metavar="D", help="What is this near matches; by default the data's scale decides."),
    ] = None,
    unverified: Annotated[bool, _flag("--unverified", "Also list the nearest that do not match.")] = False,
    within: Annotated[
        list[str] | None, typer.Option("--in", metavar="RECORDING", help="Search only here. May be repeated.")
    ] = None,
    ignore_position: Annotated[bool, _flag("--ignore-position", "The motion may happen anywhere.")] = False,
    ignore_speed: Annotated[bool, _flag("--ignore-speed", "Only the routes count.")] = False,
    ignore_direction: Annotated[bool, _flag("--ignore-direction", "The motion may run backwards.")] = False,
    any_camera: Annotated[bool, _flag("--any-camera", "Ignore the names of the query's cameras.")] = False,
    as_cameras: AsCameras = False,
    *,
    reading: Reading,
    draw: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Draw the query over its hits: a .png, or a folder.")
    ] = None,
    clips: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save each hit's footage, with its objects marked.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find when things moved like a file, a sketch or stored tracks."""
    from seenit.tracks.base import recordings_in
    from seenit.tracks.records import Selection, TrackOptions

    if sum(map(bool, (paths, sketch, like))) != 1:
        raise InputError("Give one kind of query: files, --sketch or --like.")
    if not like and (ids, start, end) != (None, None, None):
        raise InputError("--ids, --start and --end choose stored tracks, so they need --like.")
    with open_collection(db) as collection:
        tracks = collection.tracks
        only = [tracks.get(name).id for name in within or ()]
        options = TrackOptions(
            top,
            ignore_position,
            ignore_speed,
            ignore_direction,
            any_camera,
            max_distance,
            only,
            unverified=unverified,
        )
        if paths:
            sources: list[Any] = recordings_in(paths, as_cameras or reading["shared_ids"])
        elif like:
            sources = [Selection(like, _listed(ids), reading.pop("cameras"), start, end)]
        else:
            sources = [_sketched(tracks, sketch or [], reading)]
            del reading["cameras"], reading["frame_size"]  # the sketch has taken them
        queries = _read_all(tracks, sources, reading, as_json)
        if draw and len(queries) > 1 and draw.suffix and not draw.is_dir():
            raise InputError(f"--draw takes a folder for {len(queries)} queries.")
        tracks.warm()
        matched = False
        for number, query in enumerate(queries, 1):
            if query is None:
                continue
            result = tracks.run_search(query, options)
            matched |= bool(result)
            _print_result(result, as_json)
            if (
                result.nearest is None
                and query.n_objects > 1
                and any(each.independent for each in tracks.list())
            ):
                output.note("Independent tracks match one object at a time: --independent searches for each.")
            if draw:
                from seenit.draw.canvas import save
                from seenit.draw.tracks import draw_tracks

                target = draw / f"query{number}.png" if draw.is_dir() or not draw.suffix else draw
                save(draw_tracks(tracks, query, result, options), target)
                output.note(f"Drew {target}.")
            if clips:
                _save_clips(tracks, result, clips, f"query{number}-" * (len(queries) > 1))
    raise typer.Exit(0 if matched else 2 if None in queries else 1)


@commands.add("list", "mall")
def list_recordings(db: Db, as_json: Json = False) -> None:
    """List the recordings."""
    with open_collection(db) as collection:
        recordings = collection.tracks.list()
    header = ["Id", "Name", "Holds"]
    if not output.print_records(recordings, as_json, header, lambda r: (r.id, r.name, _contents(r))):
        output.note(f"{db} has no tracks: `seenit tracks add` adds some.")


@commands.add("remove", "mall monday.csv --ids 12,14")
def remove(
    db: Db,
    recording: Annotated[str, typer.Argument(metavar="RECORDING", help="Its id, name or file.")],
    ids: Annotated[str | None, typer.Option(metavar="A,B", help="Remove only these objects.")] = None,
    as_json: Json = False,
) -> None:
    """Remove a recording, or some of its objects."""
    with open_collection(db) as collection:
        left = collection.tracks.remove(recording, _listed(ids))
    said = f"{left.name} now holds {_contents(left)}." if left.points else f"Removed {left.name}."
    output.print_outcome(left, as_json, said)


def _save_clips(tracks: "BaseTracks", result: "TrackResult", folder: Path, prefix: str) -> None:
    from seenit.draw.motion_clips import save_motion_clip

    for rank, hit in enumerate(result.hits, 1):
        cameras = list(dict.fromkeys(hit.cameras.values()))
        for number, camera in enumerate(cameras, 1):
            target = folder / f"{prefix}hit{rank}{f'-camera{number}' * (len(cameras) > 1)}.mp4"
            try:
                save_motion_clip(tracks, hit, target, camera)
                output.note(f"Saved {target}.")
            except NotFoundError as error:
                output.note(f"Hit {rank} was not saved. {error}")


def _listed(ids: str | None) -> list[str]:
    return [] if ids is None else [name.strip() for name in ids.split(",")]


def _sketched(tracks: "BaseTracks", texts: list[str], reading: dict[str, Any]) -> "TrackQuery":
    from seenit.tracks.records import TrackQuery

    on_map = {recording.space.geographic for recording in tracks.list()} == {True}
    points = (re.split(r"[\s;]+", re.sub(r",\s+", ",", text.strip())) for text in texts)
    paths = [[numbers(point, "--sketch", "X,Y")[:: -1 if on_map else 1] for point in path] for path in points]
    camera = next(iter(reading["cameras"]), "")
    return TrackQuery.sketch(*paths, camera=camera, geographic=on_map, size=reading["frame_size"])


def _read_all(
    tracks: "BaseTracks", sources: list[Any], reading: dict[str, Any], as_json: bool
) -> list["TrackQuery | None"]:
    """Read the queries. A file that cannot be read is reported, and None stands for it."""
    queries: list[TrackQuery | None] = []
    for source in sources:
        try:
            queries += tracks.queries(source, **reading)
        except InputError as error:
            if as_json and isinstance(source, list):
                output.print_json({"query": source[0].source, "error": str(error)})
            output.complain(output.short(str(error)))
            queries.append(None)
    return queries


def _print_result(result: "TrackResult", as_json: bool) -> None:
    from seenit.tracks.wording import file_name, pairs_text, span_text, verdict_text

    if as_json:
        output.print_json(result)
        return
    output.say((output.short(result.query), "bold"), ": ", verdict_text(result))
    if not result.hits and result.nearest is not None:
        output.note("--unverified lists the nearest anyway, and --max-distance sets another limit.")
    rows = (
        (
            rank,
            f"{hit.distance:.2f}",
            file_name(hit.source),
            span_text(hit),
            pairs_text(hit),
            ", ".join(filter(None, hit.cameras.values())),
            "" if hit.verified else "too far",
        )
        for rank, hit in enumerate(result.hits, 1)
    )
    named = any(any(hit.cameras.values()) for hit in result.hits)
    output.print_table(["", "Distance", "Source", "When", "Who", "Cameras" * named, ""], rows)


def _contents(recording: "Recording") -> str:
    from seenit.tracks.wording import span_text

    objects = output.count(recording.objects, "independent object" if recording.independent else "object")
    cameras = f" in {len(recording.cameras)} cameras" if len(recording.cameras) > 1 else ""
    when = span_text(recording) if recording.space.timed else "without times"
    footage = ", with footage" * bool(recording.videos)
    return f"{objects}{cameras}, {output.count(recording.points, 'point')}, {when}{footage}"
