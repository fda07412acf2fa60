"""The `seenit` command. A command parses, calls the library and prints; errors are translated here."""

import atexit
import contextlib
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from seenit.cli.output import complain
from seenit.collection.base import CAPABILITIES
from seenit.errors import SeenitError

# Modules of seenit.cli.commands, and their commands. Each has its `commands`, and
# imports the library inside its commands only, so that --help is instant.
COMMAND_MODULES = {
    "add": ["add"],
    "preview": ["preview"],
    "search": ["search", "compare"],
    "watch": ["watch"],
    "items": ["list", "edit", "remove", "merge", "facets"],
    "removals": ["discard", "restore", "erase"],
    "pictures": ["pictures"],
    "outline": ["outline"],
    "groups": ["groups", "align"],
    "pack": ["pack"],
    "shots": ["shots"],
    "appearances": ["appearances"],
    "upkeep": ["info", "check", "backup", "reread"],
    "evaluate": ["eval"],
    "train": ["train"],
    "serve": ["serve", "keys"],
    "demo": ["demo"],
    "warm": ["warm"],
} | {name: [name] for name in CAPABILITIES}

_HELP_SECTIONS = {
    "To begin with": "demo add search serve pack",
    "Items": "list edit merge pictures remove discard restore erase facets preview outline",
    "Copies and differences": "groups compare align",
    "Cameras and video": "watch appearances shots footage tracks",
    "Places and vectors": "landmarks places vectors",
    "Accuracy": "eval scans train",
    "Upkeep": "info check backup reread keys warm",
}
_READER_LEFT = 141  # as a shell reports a program that SIGPIPE ended
_HELP = """Visual search on a plain CPU: what is this, where is it, and when does it appear?

\b
  seenit add shop covers/ --label-from name
  seenit search shop photo.jpg --draw result.png
"""
_EPILOG = (
    "Exit status: 0 if anything matched or the work is done, 1 if a search matched nothing, 2 for an error."
)


class _CommandsByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Typer would give one long list, and cut its sentences short."""
        left, width = dict(self.commands), max(map(len, self.commands))
        sections = {title: names.split() for title, names in _HELP_SECTIONS.items()} | {"Others": list(left)}
        with formatter.section("Commands"):
            for title, names in sections.items():
                listed = [(name, left.pop(name).get_short_help_str(200)) for name in names if name in left]
                if listed:
                    with formatter.section(title):
                        formatter.write_dl([(name.ljust(width), about) for name, about in listed])


def build_app(command: str | None = None) -> typer.Typer:
    """If `command` is one of ours, the modules of the others are left out."""
    app = typer.Typer(
        name="seenit",
        cls=_CommandsByTask,
        help=_HELP,
        epilog=_EPILOG,
        rich_markup_mode=None,  # Rich's help screens take twice as long to appear
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback(invoke_without_command=True)(_before_any_command)
    needed = [name for name, commands in COMMAND_MODULES.items() if command in commands]
    for name in needed or COMMAND_MODULES:
        app.add_typer(importlib.import_module(f"seenit.cli.commands.{name}").commands.typer)
    return app


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, by default the process's own, and return its exit status."""
    try:
        app = build_app(next(iter(sys.argv[1:] if arguments is None else arguments), None))
        status = typer.main.get_command(app).main(arguments, "seenit", standalone_mode=False)
        sys.stdout.flush()  # now, so that a failure shows in the status
        return status or 0
    except (BrokenPipeError, SystemExit) as error:  # Typer and Rich turn one into the other, with status 1
        if not any(isinstance(each, BrokenPipeError) for each in (error, error.__context__)):
            raise
        return _READER_LEFT
    except typer.TyperException as error:
        context, message = getattr(error, "ctx", None), error.format_message()
        if message.startswith("Usage:"):  # a group of commands was named without one of them
            typer.echo(message)
            return 0
        message += "" if message.endswith((".", "?", ")")) else "."
        complain(f"{message} See `{context.command_path if context else 'seenit'} --help`.")
    except (SeenitError, OSError) as error:
        complain(str(error))
    except Exception as error:
        if os.environ.get("SEENIT_DEBUG"):
            raise
        complain(f"This is a bug in seenit ({error!r}); set SEENIT_DEBUG=1 to see where.")
    return 2


def main() -> None:
    # seenit gives each core a photo of its own, and the libraries' own thread pools would get in the way.
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # a damaged file gets one sentence of ours instead
    warnings.filterwarnings("ignore", module="PIL")  # about damaged tags, which do no harm
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115 (it is None if it was closed)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(200_000)  # importing numba makes many objects and little garbage
    sys.modules["httpx._main"] = None  # type: ignore[assignment]  # its optional command line, slow to import
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # first, so that it runs after the libraries' own handlers
    statuses.append(run())
    with contextlib.suppress(OSError):  # or Python would report output that could not be written once more
        sys.stdout.close()
    sys.exit(*statuses)


def _leave(statuses: list[int]) -> None:
    """Skip the interpreter's slow teardown of modules. Threads have ended and files are closed by now."""
    if statuses:
        os._exit(*statuses)


def _before_any_command(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        typer.echo(f"seenit {importlib.import_module('importlib.metadata').version('seenit')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
