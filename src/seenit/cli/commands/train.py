"""`seenit train`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Json, examples
from seenit.errors import InputError


def register(app: typer.Typer) -> None:
    usage = examples(
        "seenit train x-rays/ --output x-rays.model", "seenit add archive x-rays/ --model x-rays.model"
    )
    app.command(epilog=usage)(train)


def train(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Photos, folders or CSV lists.")],
    target: Annotated[
        Path, typer.Option("--output", "-o", metavar="PATH", help="Where to save the model.")
    ] = Path("seenit.model"),
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="The same photos and seed give the same model.")
    ] = 0,
    neural: Annotated[
        bool, typer.Option("--neural", help="Also learn DINOv2's concepts of places. Needs seenit[neural].")
    ] = False,
    as_json: Json = False,
) -> None:
    """Learn a model from your own pictures.

    This is optional: the built-in model suits ordinary photos.
    """
    from seenit.codes import training
    from seenit.media.files import writing

    pictures = list(_readable(paths))
    if not pictures:
        raise InputError(f"{paths[0]} holds no photos to learn from.")
    with writing(target), output.progress("Training") as advance:
        model = training.train(pictures, seed, advance, neural)
        model.save(target)
    if as_json:
        output.print_json({"model": target, "pictures": len(pictures), "seed": seed})
    else:
        output.say(f"Saved {target}. Use it with `seenit add DB PATH --model {target}`.")


def _readable(paths: list[Path]) -> Iterator[Path]:
    from seenit.media.listing import Skipped, expand
    from seenit.media.photos import read_photo

    for entry in expand(paths):
        try:
            if isinstance(entry, Skipped):
                raise InputError(entry.cause)
            read_photo(entry.path)
        except InputError as error:
            output.say(("Skipped    ", "yellow"), error, err=True)
        else:
            yield entry.path
