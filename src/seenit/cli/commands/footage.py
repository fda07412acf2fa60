"""`seenit footage`, and the options by which other commands save their hits in videos."""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Json, open_collection
from seenit.cli.commands.items import one_item
from seenit.errors import InputError
from seenit.footage.base import export_format
from seenit.footage.records import Excerpt
from seenit.media.files import unreadable
from seenit.media.moments import seconds_in
from seenit.records.results import Hit

if TYPE_CHECKING:
    from seenit.collection.base import BaseCollection

commands = Commands("footage", "Describe a video's file, and save parts of it as clips or for editors.")


def _checked(path: Path | None) -> Path | None:
    """Refuse a bad name before the search, not after it."""
    if path is not None:
        export_format(path)
    return path


Named = Annotated[str, typer.Argument(metavar="VIDEO", help="A video's id, uid, label or file.")]
SaveTo = Annotated[
    Path | None,
    typer.Option(
        "--save", metavar="FILE", callback=_checked, help="Save the times in videos as .csv, .edl or .otio."
    ),
]
ClipsTo = Annotated[
    Path | None, typer.Option("--clips", metavar="FOLDER", help="Save each hit in a video as an MP4 clip.")
]


def save_hits(
    collection: "BaseCollection", hits: Iterable[Hit | Excerpt], save: Path | None, clips: Path | None
) -> list[Path]:
    """Carry out --save and --clips, and return the files."""
    hits, files = list(hits), []
    if save:
        saved = collection.footage.export(hits, save)
        output.note(f"Saved the times of {output.count(len(saved), 'appearance')} in {save}.")
    if clips:
        files = collection.footage.save_clips(hits, clips)
        output.note(f"Saved {output.count(len(files), 'clip')} in {clips}.")
    return [save, *files] if save else files


@commands.add("about", "archive news.mp4")
def about(db: Db, video: Named, as_json: Json = False) -> None:
    """Show a video's file name, size, length, frame rate and first timecode."""
    with open_collection(db) as collection:
        found = collection.footage.about(one_item(collection, video).id)
    if as_json:
        output.print_json(found)
        return
    rows = [
        ("File", found.name),
        ("Picture", f"{found.size[0]}×{found.size[1]}, at {found.frame_rate:.5g} frames a second"),
        ("Sound", "yes" if found.sound else "no"),
        ("Length", found.duration_s and f"{found.duration_s:.2f} s"),
        ("Starts at", found.timecode),
    ]
    output.print_table(["", ""], rows)


@commands.add("clip", "archive news.mp4 1:02.5 1:10 poster.mp4")
def clip(
    db: Db,
    video: Named,
    start: Annotated[str, typer.Argument(metavar="START", help="Seconds, or H:MM:SS.")],
    end: Annotated[str, typer.Argument(metavar="END", help="The same.")],
    path: Annotated[Path, typer.Argument(metavar="FILE", help="The MP4 file to write.")],
    as_json: Json = False,
) -> None:
    """Save a part of a video, exact to the frame and with its sound."""
    times = seconds_in(start), seconds_in(end)
    with open_collection(db) as collection:
        collection.footage.save_clip(Excerpt(one_item(collection, video).id, *times), path)
    output.print_outcome({"files": [path]}, as_json, f"Saved {path}.")


@commands.add("export", "archive hits.json --save cuts.edl --clips clips/")
def export(
    db: Db,
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="What `search --json` printed; - reads standard input.")
    ],
    save: SaveTo = None,
    clips: ClipsTo = None,
    as_json: Json = False,
) -> None:
    """Save the hits of earlier searches, which you may have edited."""
    if not (save or clips):
        raise InputError("Say what to save, with --save FILE or --clips FOLDER.")
    excerpts = list(_excerpts_in(results))
    with open_collection(db) as collection:
        files = save_hits(collection, excerpts, save, clips)
    if as_json:
        output.print_json({"files": files})


def _excerpts_in(path: Path) -> Iterator[Excerpt]:
    try:
        for line in (sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()).splitlines():
            for hit in json.loads(line).get("hits", ()) if line.strip() else ():
                if hit.get("start_s") is not None:
                    yield Excerpt(**{field.name: hit.get(field.name) for field in fields(Excerpt)})
    except OSError as error:
        raise unreadable(path, error) from error
    except InputError:
        raise
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is not what `seenit search --json` prints.") from error
