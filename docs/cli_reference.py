"""Writes docs/cli.md from the commands' own help. Run it with `make docs`."""

import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from seenit.cli.app import build_app

PAGE = Path(__file__).with_name("cli.md")

_INTRODUCTION = """\
# The command line

<!-- Written by `make docs` from the commands' help. -->

`seenit` and `python -m seenit` are the same. `DB` is a collection's folder or a server's URL. Wherever
photos are expected, give [files, folders or lists](files.md).

| Exit status | Meaning |
|---|---|
| 0 | Something matched, or the work is done. |
| 1 | A search matched nothing. |
| 2 | An error, as one sentence on standard error. |
| 130 | Interrupted. What `add` had reported is kept. |
| 141 | Standard output was closed early, as by `head`. |

A file that cannot be read does not stop the others. It makes the status 2 only if no query matched, or if
`add` skipped every file.

With `--json`, standard output holds one JSON object a line and nothing else. A query that cannot be read
gives a line with `query` and `error`. Coordinates are pixels of the full picture, as a viewer shows it.

| Variable | Effect |
|---|---|
| `SEENIT_KEY` | The key for a server that asks for one. |
| `SEENIT_CACHE` | Where servers' models and codebooks are kept; by default, in the user's cache folder. |
| `SEENIT_DEBUG` | Shows the traceback of an unexpected error. |
| `NO_COLOR` | Turns colours off. |
"""


def commands(group: Any = None, prefix: str = "seenit") -> Iterator[tuple[str, Any]]:
    """Yield each command, with the words that call it."""
    group = group or typer.main.get_command(build_app())
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        elif not command.hidden:
            yield f"{prefix} {name}", command


def page() -> str:
    found = list(commands())
    rows = [
        f"| [{name}](#{name.replace(' ', '-')}) | {_help(each).splitlines()[0]} |" for name, each in found
    ]
    contents = "\n".join(["| Command | Purpose |", "|---|---|", *rows, ""])
    return "\n".join([_INTRODUCTION, contents, *(_section(name, command) for name, command in found)])


def _section(name: str, command: Any) -> str:
    parameters = [each for each in command.params if not each.hidden]
    usage = " ".join([name, *(_spelling(each) for each in parameters if each.param_type_name == "argument")])
    rows = [f"| `{_spelling(each)}` | {_meaning(each)} |" for each in parameters]
    examples = textwrap.dedent((command.epilog or "").partition("Examples:\n")[2])
    lines = [
        f"## {name}",
        "",
        f"`{usage}`",
        "",
        _help(command),
        "",
        "| Argument | Meaning |",
        "|---|---|",
        *rows,
    ]
    return "\n".join([*lines, "", "```sh", examples, "```", ""])


def _help(command: Any) -> str:
    return inspect.cleandoc(command.help).replace("\b\n", "")


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return (parameter.metavar or parameter.name.upper()).rstrip(".") + "..." * (parameter.nargs == -1)
    names = ", ".join(parameter.opts + parameter.secondary_opts)
    if parameter.is_flag:
        return names
    choices = "|".join(str(getattr(each, "value", each)) for each in parameter.type_descriptor.choices or ())
    value = parameter.metavar or choices or parameter.name.upper()
    # In a table, a repository's viewer needs a bar escaped, and the site would show the backslash.
    return f"{names} {{{value.replace('|', ',')}}}" if "|" in value else f"{names} {value}"


def _meaning(parameter: Any) -> str:
    has_default = parameter.default not in (None, "") and not isinstance(parameter.default, bool)
    default = f" Default: `{getattr(parameter.default, 'value', parameter.default)}`." * has_default
    return (parameter.help or "").replace("|", r"\|") + default


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
