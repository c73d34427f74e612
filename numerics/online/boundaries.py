"""The boundaries of robust learning and of any learning, along one parameter and in two."""

import math
import warnings
from collections.abc import Callable
from functools import cache

import numpy as np

from derive.errors import CavitasError, InputError, SearchWarning
from derive.online.model import OnlineModel
from derive.parameters import Values
from numerics.branches import Axis, Diagram, Line, Trace
from numerics.contours import zero_lines, zeros
from numerics.online.optimal import OptimalStudent
from numerics.online.solving import record, solve, solve_many, student
from numerics.online.student import Student
from numerics.records import Record, Table, parameter_of

_MARGINS: dict[str, Callable[[Student], float]] = {
    "robust_boundary": lambda learner: learner.robust_margin(),
    "learning_boundary": lambda learner: learner.learning_margin(),
}
_REGIONS = {
    (True, True): "robust",
    (False, True): "imperfect",
    (False, False): "none",
    (True, False): "robust or none",  # by the overlap at the start
}


def _at(model: OnlineModel, values: Values, place: Values) -> Values:
    """The values at a place on the axes. An estimate that is missing follows the true value there."""
    moved = values | place
    moved.setdefault("flip_est", moved["flip"])
    if "omega_est" not in moved and "rate" in moved and all(p.name != "rate" for p in model.parameters.own):
        moved.setdefault("rate_est", moved["rate"])
    moved.setdefault("omega_est", moved["omega"])
    declared = {p.name: moved[p.name] for p in model.parameters.all if p.name in moved}
    return declared | moved


def trace(model: OnlineModel, values: Values, axis: Axis) -> Trace:
    def at(value: float) -> Values:
        return _at(model, values, {axis.name: float(value)})

    def place(point: Record) -> float:
        return float(parameter_of(point, axis.name))

    first = student(model, at(axis.low))
    events = []
    for kind, margin in _MARGINS.items() if axis.name != "alpha" else ():
        places = zeros(lambda v, m=margin: m(student(model, at(v))), axis, first.resolution, first.smallest)
        events += [_event(model, at(value), kind) for value in places]
    events.sort(key=place)
    grid = axis.grid(121 if axis.name == "alpha" else 2 * first.resolution - 1)
    solved = list(solve_many(model, map(at, grid)))
    failures = [found for found in solved if isinstance(found, CavitasError)]
    if len(failures) == len(solved):
        raise failures[0]
    if failures:
        warnings.warn(
            f"{len(failures)} of the points are left out: {failures[0]}", SearchWarning, stacklevel=2
        )
    points = [found[0] for found in solved if not isinstance(found, CavitasError)]
    inner = [event for event in events if axis.low < place(event) < axis.high]
    points = [p for p in points if not any(math.isclose(place(p), place(e), rel_tol=1e-10) for e in inner)]
    points += [Record({key: value for key, value in event.items() if key != "kind"}) for event in inner]
    ordered = sorted(points, key=place)
    return Trace(axis, Table(Record(point, branch=0) for point in ordered), Table(events))


def _event(model: OnlineModel, values: Values, kind: str) -> Record:
    """In the limit, the point shows the fixed point whose stability changes."""
    if "alpha" in values:
        return Record({"kind": kind, **solve(model, values)[0]})
    errors = student(model, values).setting.errors(0.0 if kind == "robust_boundary" else np.inf)
    phase = "robust" if kind == "robust_boundary" else "none"
    return Record({"kind": kind, **record(model, values, errors | {"phase": phase})})


def phases(model: OnlineModel, values: Values, x: Axis, y: Axis) -> Diagram:
    if "alpha" in values:
        raise InputError("the phases of an online model are those of alpha → ∞, so leave alpha out")

    def at(across: float, up: float) -> Values:
        return _at(model, values, {x.name: float(across), y.name: float(up)})

    @cache
    def learner(across: float, up: float) -> Student:
        return student(model, at(across, up))

    first = learner(x.low, y.low)
    costly = (
        isinstance(first, OptimalStudent) and first.setting.machine == "committee" and first.setting.K > 5
    )
    count = 11 if costly else first.resolution
    lines = [
        Line(kind, Table(_event(model, at(*place), kind) for place in places))
        for kind, margin in _MARGINS.items()
        for places in zero_lines(lambda *p, m=margin: m(learner(*p)), x, y, count, first.smallest)
    ]

    def region(across: float, up: float) -> str:
        robust, learning = (margin(learner(across, up)) > 0 for margin in _MARGINS.values())
        return _REGIONS[robust, learning]

    return Diagram(x, y, tuple(lines), Table([]), region)
