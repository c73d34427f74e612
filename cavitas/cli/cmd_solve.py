import cavitas
from cavitas.cli.common import Assignments, JsonFlag, ModelArgument, assignments, print_json


def command(model: ModelArgument, words: Assignments = None, as_json: JsonFlag = False) -> None:
    """Find every solution at one point.

    Example: cavitas solve sigmoid alpha=3 lam=0.002 T=2
    """
    from numerics.records import aligned, grid_of_cells

    solutions = cavitas.solve(model, **assignments(words))
    if as_json:
        print_json(solutions=solutions)
    else:  # a column per solution, which fits a terminal
        print(aligned(list(zip(*grid_of_cells(solutions), strict=True))))
