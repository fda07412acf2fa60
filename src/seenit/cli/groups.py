"""Groups of options that a command receives as one value. Typer itself has a parameter for each option."""

import functools
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, NamedTuple, get_args

import typer

from seenit.records.options import SEARCH_OPTIONS, SearchKeywords


class Group(NamedTuple):
    """Annotates a keyword-only parameter. The parameters of `read` are its options, and make its value."""

    read: Callable[..., Any]
    options: Signature | None = None  # in place of the signature of `read`


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the options of each `Group` in the place of its parameter."""
    shown: list[Parameter] = []
    groups = {}
    for name, parameter in signature(command).parameters.items():
        group = next((each for each in get_args(parameter.annotation) if isinstance(each, Group)), None)
        if group is None:
            shown.append(parameter)
        else:
            options = (group.options or signature(group.read)).parameters
            shown += [each.replace(kind=Parameter.KEYWORD_ONLY) for each in options.values()]
            groups[name] = group.read, options

    @functools.wraps(command)
    def call(**given: Any) -> None:
        for name, (read, options) in groups.items():
            given[name] = read(**{option: given.pop(option) for option in options})
        command(**given)

    call.__signature__ = Signature(shown)  # type: ignore[attr-defined]
    return call


def _search_flag(name: str) -> Parameter:
    kind, default, option = SEARCH_OPTIONS[name]
    word = name.replace("_", "-")
    spelling = f"--{word}/--no-{word}" if default is True else f"--{word}"
    flag = typer.Option(spelling, help=option.help, min=option.least, metavar=option.metavar)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag])


SearchFlags = Annotated[SearchKeywords, Group(dict, Signature([*map(_search_flag, SEARCH_OPTIONS)]))]
