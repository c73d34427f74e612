"""Each kind of model has a module with the same four functions.

solve(model, values) -> list[Record]                       every solution at one point
solve_many(model, points) -> Iterable[list[Record] | CavitasError]    neighbours, warm-started
trace(model, values, axis) -> Trace
phases(model, values, x, y) -> Diagram

`values` and `points` come from `model.parameters.bind`.
"""

from importlib import import_module
from types import ModuleType

from derive.cavity.model import CavityModel
from derive.model_files import Model


def family(model: Model) -> ModuleType:
    return import_module(
        "numerics.cavity.family" if isinstance(model, CavityModel) else "numerics.online.family"
    )
