"""`seenit warm`."""

from typing import Annotated

import typer

import seenit
from seenit.cli import output
from seenit.cli.arguments import Commands, Json

commands = Commands()


@commands.add("warm", "--json")
def warm(
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes to use; by default one a core.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compile every kernel for this CPU now, so that no later command has to.

    Run it after installing or upgrading, or as the last step in building an image.
    """
    with output.progress("Compiling") as advance:
        report = seenit.warm(jobs=jobs, progress=advance)
    work = (
        f"{report.compiled} were compiled, in {report.seconds:.0f} s"
        if report.compiled
        else "none was missing"
    )
    output.print_outcome(report, as_json, f"{report.kernels} kernels are ready: {work}.")
