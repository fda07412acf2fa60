"""`seenit demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.app import run
from seenit.cli.arguments import Commands

commands = Commands()


@commands.add("demo", "seenit demo", "/tmp/demo --no-serve")
def demo(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to put its files.")] = Path(
        "seenit-demo"
    ),
    serve: Annotated[bool, typer.Option(help="End by serving the web page, with its live scanner.")] = True,
) -> None:
    """See seenit at work on sample photos, with no set-up."""
    from seenit.evaluation.demo import write_demo

    files, db = write_demo(folder), folder / "collection"
    _step("Add six sample photos to a new collection", "add", db, files.catalogue)
    drawing = ["--draw", folder / "result.png", "--jobs", 1]
    _step("Look for them in cluttered, slanted views", "search", db, files.queries, *drawing)
    _step("Pack a scanner for any static web host", "pack", db, folder / "scanner", "--name", "Demo")
    if serve:
        output.say()
        output.say(("Try it in a browser", "bold"))
        output.say(f"  Search: drop in a photo from {folder / 'queries'}.")
        output.say(f'  Camera: press "Try a made-up scene", or show it a picture from {folder / "photos"}.')
        _run("serve", db)


def _step(title: str, *arguments: object) -> None:
    output.say()
    output.say((title, "bold"))
    _run(*arguments)


def _run(*arguments: object) -> None:
    """Show a command as a user would type it, and run it."""
    words = [str(argument) for argument in arguments]
    output.say((f"$ seenit {shlex.join(words)}", "cyan"))
    if status := run(words):
        raise typer.Exit(status)
