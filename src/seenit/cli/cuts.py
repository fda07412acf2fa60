"""The options that say which part of a picture to learn."""

from typing import Annotated

import typer

CutBox = Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Learn only this part, in pixels.")]
CutOutline = Annotated[
    str | None, typer.Option(metavar='"X,Y X,Y X,Y..."', help="Learn only what lies inside these points.")
]
