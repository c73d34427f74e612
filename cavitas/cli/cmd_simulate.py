from typing import Annotated

import typer

import cavitas
from cavitas.cli.common import Assignments, JsonFlag, ModelArgument, print_json, with_options
from cavitas.cli.scale import Jobs, Plot, Quantities, Scheduler, plot_later


def command(
    model: ModelArgument,
    words: Assignments = None,
    start: Annotated[
        str | None, typer.Option(metavar="small|random|teacher", help="Where descent begins. Default: small.")
    ] = None,
    hysteresis: Annotated[
        bool, typer.Option("--hysteresis", help="Go along the grid and back, keeping the weights.")
    ] = False,
    histogram: Annotated[
        str | None,
        typer.Option(metavar="all|S|LO:HI", help="Count the activations of the examples with this s."),
    ] = None,
    bins: Annotated[int | None, typer.Option(metavar="COUNT", help="Bins of the histogram.")] = None,
    plot: Plot = None,
    y: Quantities = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Train finite networks and set them beside the theory.

    Besides the model's parameters, which may be grids, it takes N=200 samples=16 seed=0.

    Example: cavitas simulate sigmoid N=200 samples=20 seed=1 alpha=3 lam=0.002 T=2
    """
    training = {"start": start, "hysteresis": hysteresis, "histogram": histogram, "bins": bins}
    given = with_options(model, words, **training, plot=plot, jobs=jobs, scheduler=scheduler, progress=True)
    draw = plot_later(given, y)
    result = cavitas.simulate(model, **given)
    if as_json:
        print_json(**result)
    else:
        print(result)
    draw(result)
