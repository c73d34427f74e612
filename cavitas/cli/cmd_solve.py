from typing import Annotated

import typer

import cavitas
from cavitas.cli.common import Assignments, JsonFlag, ModelArgument, assignments, print_json

Search = Annotated[bool, typer.Option(help="Look for every solution, or stop at the first.")]


def command(
    model: ModelArgument, words: Assignments = None, search: Search = True, as_json: JsonFlag = False
) -> None:
    """Find every solution at one point.

    Example: cavitas solve sigmoid alpha=3 lam=0.002 T=2
    """
    from numerics.records import aligned, grid_of_cells

    given = {("param.search" if name == "search" else name): v for name, v in assignments(words).items()}
    solutions = cavitas.solve(model, search=search, **given)
    if as_json:
        print_json(solutions=solutions)
    else:  # a column per solution, which fits a terminal
        print(aligned(list(zip(*grid_of_cells(solutions), strict=True))))
