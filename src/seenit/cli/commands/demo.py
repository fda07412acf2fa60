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
    serve: Annotated[bool, typer.Option(help="End by serving the collection's web page.")] = True,
) -> None:
    """See seenit at work on sample photos, with no set-up."""
    from seenit.evaluation.demo import write_demo

    files, db = write_demo(folder), folder / "collection"
    _step("Add six sample photos to a new collection", "add", db, files.catalogue)
    drawing = ["--draw", folder / "result.png", "--jobs", 1]
    _step("Look for them in cluttered, slanted views", "search", db, files.queries, *drawing)
    if serve:
        _step(f"Try it in a browser, with the photos in {folder / 'queries'}", "serve", db)


def _step(title: str, *arguments: object) -> None:
    """Show a command as a user would type it, and run it."""
    words = [str(argument) for argument in arguments]
    output.say()
    output.say((title, "bold"))
    output.say((f"$ seenit {shlex.join(words)}", "cyan"))
    if status := run(words):
        raise typer.Exit(status)
