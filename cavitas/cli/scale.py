"""Options of the commands that work through many points or samples."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from derive.errors import InputError

Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", metavar="N", help="Worker processes. Default: all cores, for a long job."),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster there.")]
Plot = Annotated[str | None, typer.Option(metavar="FILE", help="Draw it, as PNG, PDF or SVG.")]
Quantities = Annotated[str | None, typer.Option("--y", metavar="KEY,...", help="The quantities to plot.")]


def plot_later(given: dict[str, Any], y: str | None) -> Callable[[Any], Any]:
    """What draws the quantities `y`. It runs after the results are printed, so a slip loses nothing."""
    if y is None:
        return lambda result: None
    if given["plot"] is None:
        raise InputError("--y chooses what to plot, so it needs --plot FILE")
    from cavitas.plots.style import checked_path

    path, given["plot"] = checked_path(given["plot"]), None
    return lambda result: result.plot(path, y=y)
