"""The arguments and options that several commands share, and how their text is read."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import seenit
from seenit.cli.groups import Group, with_groups
from seenit.errors import InputError
from seenit.records.options import numbers

if TYPE_CHECKING:
    from seenit.collection.base import BaseCollection

Db = Annotated[str, typer.Argument(metavar="DB", help="The collection: a folder, or a server's URL.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line, and nothing else.")]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Threads to use; by default one a core.")]
BoxText = Annotated[
    str | None,
    typer.Option("--box", metavar="X,Y,W,H", help="Use only this part of the query, in its pixels."),
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUE",
        help="Only items with this metadata, or label=NAME. Repeat a key to allow several values.",
    ),
]
Text = Annotated[
    str | None,
    typer.Option(
        "--text",
        metavar="TEXT",
        help="Only items with this in their uid, label or metadata; in `list`, a file's name too.",
    ),
]
Near = Annotated[
    str | None,
    typer.Option(metavar="LAT,LON", help="Only items near this position, and those that have none."),
]
Radius = Annotated[
    float | None, typer.Option(metavar="M", help="What --near means, in metres; by default 1000.")
]
Top = Annotated[int, typer.Option(min=1, metavar="K", help="The most hits for a query.")]
Draw = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="Draw the results in one .png or .jpg, or one a query in a folder."),
]
GeoJson = Annotated[Path | None, typer.Option(metavar="PATH", help="Write the positions as GeoJSON.")]
LabelFrom = Annotated[
    Literal["name", "folder"] | None, typer.Option(help="Label each file after its name or its folder.")
]
ModelPath = Annotated[
    Path | None,
    typer.Option("--model", metavar="PATH", help="A model from `seenit train`, for a new collection."),
]
Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help='Work on the Dask cluster at this address; "local" starts one here.'
    ),
]
Command = Callable[..., None]


class Commands:
    """A module's commands: `seenit NAME`, or with a `group` `seenit GROUP NAME`."""

    def __init__(self, group: str | None = None, help: str | None = None) -> None:
        self.typer = typer.Typer(name=group, help=help, no_args_is_help=True, rich_markup_mode=None)
        self._program = f"seenit {group}" if group else "seenit"

    def add(self, name: str, *examples: str, variables: str | None = None) -> Callable[[Command], Command]:
        """Decorate a command. Each example is its arguments, or else a whole line of another command.

        With `variables`, each option may also be set in the environment, behind that prefix.
        """
        lines = (
            each if each.startswith("seenit ") else f"{self._program} {name} {each}" for each in examples
        )
        register = self.typer.command(
            name,
            epilog="\n  ".join(["\b\nExamples:", *lines]),
            context_settings={"auto_envvar_prefix": variables},
        )
        return lambda command: register(with_groups(command))


def open_collection(
    db: str, create: bool = False, model: Path | None = None, cluster: str | None = None
) -> "BaseCollection":
    """Open DB, which with `create` may be missing until the first write.

    A server's key comes from SEENIT_KEY, which keeps it out of the list of processes.
    """
    return seenit.open(db, create=None if create else False, model=model, cluster=cluster)


def pairs(texts: list[str] | None, option: str) -> list[tuple[str, str]]:
    """Read KEY=VALUE options."""
    parts = [text.partition("=") for text in texts or ()]
    for key, equals, value in parts:
        if not (key.strip() and equals):
            raise InputError(f"{option} takes KEY=VALUE, not {key + equals + value!r}.")
    return [(key.strip(), value.strip()) for key, _, value in parts]


def _filters(
    where: Where = None, text: Text = None, near: Near = None, radius: Radius = None
) -> dict[str, Any]:
    """Turn --where, --text, --near and --radius into the keyword arguments of `search` and `items`."""
    wanted: dict[str, list[str]] = {}
    for key, value in pairs(where, "--where"):
        wanted.setdefault(key, []).append(value)
    filters = {"where": wanted, "near": numbers(near, "--near", "LAT,LON"), "radius": radius}
    return filters if text is None else filters | {"text": text}


Filters = Annotated[dict[str, Any], Group(_filters)]
