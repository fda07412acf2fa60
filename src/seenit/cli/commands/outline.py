"""`seenit outline`."""

from typing import Annotated

import typer

import seenit
from seenit.cli import output
from seenit.cli.arguments import Commands, Json
from seenit.errors import InputError
from seenit.media.crops import crop_cells

commands = Commands()


@commands.add(
    "outline", "on-desk.jpg", "photos/ --csv > cuts.csv", "seenit add shop cuts.csv --label-from name"
)
def outline(
    paths: Annotated[list[str], typer.Argument(metavar="PHOTO", help="Photos, folders or lists.")],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a list that `seenit add` reads.")] = False,
    as_json: Json = False,
) -> None:
    """Guess where the thing lies in each photo, for `add --box` or `--outline`. Check the guess first."""
    from seenit.media.listing import Skipped, expand
    from seenit.media.tables import write_table

    output.check_one_format(as_csv, as_json)
    rows, statuses = [], set()
    for entry in expand(paths):
        try:
            if isinstance(entry, Skipped):
                raise InputError(entry.cause)
            guess = seenit.suggest_outline(entry.path)
        except InputError as error:
            output.print_failure(entry.path, str(error), as_json)
            statuses.add(2)
            continue
        statuses.add(0 if guess.found else 1)
        box, points = crop_cells(guess.outline)
        if as_json:
            output.print_json({"query": entry.path} | vars(guess))
        elif as_csv:
            rows.append([str(entry.path), *((box, points) if guess.found else (None, None))])
        elif guess.found:
            polygon = f' or --outline "{points}"' if points else ""
            output.say(f"{entry.path}: ", ("--box {},{},{},{}".format(*guess.box), "bold"), polygon)
        else:
            output.say(f"{entry.path}: ", ("nothing stands out", "dim"))
    if not statuses:
        raise InputError(f"{paths[0]} holds no photos.")
    if as_csv:
        write_table(output.csv_stream(), ["file", "box", "outline"], rows)
    raise typer.Exit(0 if 0 in statuses else max(statuses))
