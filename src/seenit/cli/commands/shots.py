"""`seenit shots`."""

from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Json, open_collection
from seenit.draw.wording import clock

commands = Commands()


@commands.add("shots", "archive footage/news.mp4", "archive 12 --json")
def shots(
    db: Db,
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="A video's id, uid, label or file.")],
    as_json: Json = False,
) -> None:
    """List the shots that were found in a video, with their keyframes."""
    with open_collection(db) as collection:
        timelines = [(item, collection.timeline(item.id)) for item in collection.resolve(video)]
    for item, timeline in timelines:
        if as_json:
            for shot in timeline.shots:
                output.print_json({"id": item.id, **vars(shot)})
            continue
        output.say(
            (item.name, "bold"),
            f": {output.count(len(timeline.shots), 'shot')} in {clock(timeline.indexed_s)}",
        )
        rows = ([clock(shot.start_s), clock(shot.end_s), len(shot.keyframes)] for shot in timeline.shots)
        output.print_table(["start", "end", "keyframes"], rows)
        if not timeline.complete:
            output.note("The rest has not been indexed yet: `seenit add` carries on from here.")
        if timeline.damage:
            output.note(output.short(timeline.damage))
