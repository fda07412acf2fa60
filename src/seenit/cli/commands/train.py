"""`seenit train`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Json
from seenit.errors import InputError
from seenit.media.virtual import AnyPath

commands = Commands()


@commands.add(
    "train",
    "x-rays/ --output x-rays.model",
    "seenit add archive x-rays/ --model x-rays.model",
    "footage/ --preset video-google",
    "photos/ --verdict --photo-set shop-tests/ --output shop.model",
)
def train(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH", help="Photos or, for a preset, videos; folders; CSV lists."),
    ],
    target: Annotated[
        Path, typer.Option("--output", "-o", metavar="PATH", help="Where to save the model.")
    ] = Path("seenit.model"),
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="The same photos and seed give the same model.")
    ] = 0,
    neural: Annotated[
        bool, typer.Option("--neural", help="Also learn DINOv2's concepts of places. Needs seenit[neural].")
    ] = False,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="video-google: learn from videos, for Sivic and Zisserman's method."
        ),
    ] = None,
    verdict: Annotated[
        bool,
        typer.Option(
            "--verdict", help="Learn only how to weigh the evidence for a match. Needs seenit[train]."
        ),
    ] = False,
    photo_sets: Annotated[
        list[Path] | None,
        typer.Option(
            "--photo-set",
            metavar="FOLDER",
            help="For --verdict: a refs.csv and queries.csv, or photos of other things. Repeatable.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn a model from your own pictures.

    This is optional: the built-in model suits ordinary photos.
    """
    from seenit.media.files import check_replaceable, writing
    from seenit.training import model as training

    if bool(preset) + neural + verdict > 1:
        raise InputError("Choose one of --preset, --neural and --verdict.")
    if photo_sets and not verdict:
        raise InputError("--photo-set goes with --verdict.")
    check_replaceable(target, b".npy")
    pictures = list(_readable(paths, videos=preset is not None))
    if not pictures:
        raise InputError(f"{paths[0]} holds no {'videos' if preset else 'photos'} to learn from.")
    with writing(target), output.progress("Training") as advance:
        if preset:
            from seenit.video.training import train_preset

            model = train_preset(pictures, preset, seed, advance)
        elif verdict:
            from seenit.training.verdict import train_verdict

            model = train_verdict(pictures, photo_sets or (), seed, advance)
        else:
            model = training.train(pictures, seed, advance, neural)
        model.save(target)
    about = {"model": target, "videos" if preset else "pictures": len(pictures), "seed": seed}
    said = f"Saved {target}. Use it with `seenit add DB PATH --model {target}`."
    output.print_outcome(about, as_json, said)


def _readable(paths: list[str], videos: bool) -> Iterator[AnyPath]:
    from seenit.media.listing import Skipped, expand, is_video
    from seenit.media.photos import read_photo
    from seenit.media.video import Video

    for entry in expand(paths):
        try:
            if isinstance(entry, Skipped):
                raise InputError(entry.cause)
            if videos != is_video(entry.path):
                raise InputError(
                    f"{entry.path} is {'not a video' if videos else 'a video, which needs --preset'}."
                )
            if videos:
                Video(entry.path).close()
            else:
                read_photo(entry.path)
        except InputError as error:
            output.warn("Skipped", error)
        else:
            yield entry.path
