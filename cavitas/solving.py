"""Solve a model at one point."""

from typing import Any

from derive.model_files import ModelLike, load
from numerics.families import family
from numerics.records import Solutions


def solve(model: ModelLike, /, **parameters: Any) -> Solutions:
    """Every solution at one point, lowest energy first.

    Raises NoSolution if no finite one exists, and NotConverged rather than return a doubtful number.
    """
    loaded = load(model)
    return Solutions(family(loaded).solve(loaded, loaded.parameters.bind(parameters)))
