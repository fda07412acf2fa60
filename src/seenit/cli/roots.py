"""The option that says where a list's files are."""

from typing import Annotated

import typer

Root = Annotated[
    str | None,
    typer.Option(metavar="FOLDER|ARCHIVE|URL", help="Where a list's files are, if not beside the list."),
]
