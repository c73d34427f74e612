"""Every solution along one parameter, as branches of converged points with their events."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from derive.errors import CavitasError, NoSolution, SearchWarning
from numerics.branches import Axis, Trace
from numerics.cavity.events import Event, events_on, measured, pieces, refined
from numerics.cavity.paths import ALONG, crossing
from numerics.cavity.roots import Array
from numerics.cavity.series import curves, solutions_at
from numerics.cavity.solution import Solution, finish, point_outputs
from numerics.cavity.system import System
from numerics.continuation import Arc, Node, Path, arcs
from numerics.newton import correct
from numerics.records import Record, Table

_SPACING = 0.2  # between points, in the logarithms of γ and the lengths
_LEAST_POINTS = 40  # across the range


def surveyed(system: System, axis: Axis) -> tuple[System, list[Path], list[Event]]:
    """The curves that lie in a range, each cut at its ends, and their events."""
    free, whole = curves(system, axis)
    low, high = map(free.free[0].coordinate, (axis.low, axis.high))
    paths = [Path([measured(free, n) for n in nodes]) for path in whole for nodes in _inside(path, low, high)]
    return free, paths, events_on(free, paths, low, high)


def _inside(path: Path, low: float, high: float) -> Iterator[list[Node]]:
    """Each run of arcs that reach into the range, turned so that it starts at the lower end if it can."""
    runs: list[list[Node]] = []
    for arc in arcs(path.nodes):
        if max(arc.start.y[3], arc.end.y[3]) > low and min(arc.start.y[3], arc.end.y[3]) < high:
            if not (runs and runs[-1][-1] is arc.start and low <= arc.start.y[3] <= high):
                runs.append([arc.start])
            runs[-1].append(arc.end)
    for run in runs:
        yield run if run[0].y[3] <= run[-1].y[3] else [node.reversed() for node in run[::-1]]


def trace(system: System, axis: Axis) -> Trace:
    free, paths, rough = surveyed(system, axis)
    if not paths:
        solutions_at(system.fixed(system.values | {axis.name: axis.low}))  # raises the reason
        raise NoSolution(f"no solution was found for {axis.name} from {axis.low:g} to {axis.high:g}")
    events = [(event, event_solution(free, event)) for event in rough]
    points: list[Record] = []
    for branch, path in enumerate(paths):
        found = [pair for arc in arcs(path.nodes) for pair in _points_on(free, arc, axis, events)]
        distinct = [
            s
            for i, s in enumerate(found)
            if not i or np.abs(_place(free, s) - _place(free, found[i - 1])).max() > 1e-7
        ]
        points += [s.record(_state(free, s, paths), branch=branch) for s in distinct]
    listed = [s.record(_state(free, s, paths), branch=e.branch, kind=e.kind) for e, s in events]
    return Trace(axis, Table(points), Table(listed))


def event_solution(free: System, event: Event) -> Solution:
    """At the event, with an error that includes that of its place."""
    better, moved = refined(free, event)
    scale = free.free[0]
    if 3 * moved * scale.rate(better.y[3]) > 1e-6 * abs(scale.value(better.y[3])):
        better, moved = refined(replace(free, rank=free.rank + 1), better)
    solution = finish(replace(free, marginal=event.kind == "gap_onset"), better.y, None, better.normal)
    relative = 3 * moved * scale.rate(better.y[3]) / max(abs(scale.value(better.y[3])), 1e-300)
    return replace(solution, error=max(solution.error, relative), event=event.kind)


def _place(free: System, solution: Solution) -> Array:
    scale = free.free[0]
    return np.append(solution.point.y[:3], scale.coordinate(solution.values[scale.name]))


def _points_on(free: System, arc: Arc, axis: Axis, events: list[tuple[Event, Solution]]) -> list[Solution]:
    """Converged points in order along an arc: evenly spaced ones, the range's ends, and the events."""
    scale = free.free[0]
    low, high = map(scale.coordinate, (axis.low, axis.high))
    ends = np.array([scale.value(arc.start.y[3]), scale.value(arc.end.y[3])])
    share_of_range = (
        abs(arc.chord[3]) / (high - low) if axis.log else abs(ends[1] - ends[0]) / (axis.high - axis.low)
    )
    count = math.ceil(max(np.linalg.norm(arc.chord[:3]) / _SPACING, _LEAST_POINTS * share_of_range))
    found: list[tuple[float, Solution]] = []
    for share in (np.arange(count) + 0.5) / count:
        if low < arc.at(share)[3] < high:
            try:
                found.append((share, _point_near(free, arc, share)))
            except CavitasError as error:
                place = f"{axis.name} = {scale.value(arc.at(share)[3]):.6g}"
                warnings.warn(f"the point at {place} is left out: {error}", SearchWarning, stacklevel=2)
    for p, value in ((low, axis.low), (high, axis.high)):
        if (arc.start.y[3] - p) * (arc.end.y[3] - p) <= 1e-14:
            fixed = free.fixed(free.values | {axis.name: value})
            p = float(np.clip(p, *sorted((arc.start.y[3], arc.end.y[3]))))
            with suppress(CavitasError):
                found.append((arc.shares(3, p)[0], finish(fixed, crossing(free, fixed, arc, p).y)))
    for event, solution in events:
        for y in (event.y,) if event.other is None else (event.y, event.other):
            share = arc.nearest(y)
            if 0 < share <= 1 + 1e-9 and np.linalg.norm(arc.at(share) - y) < 0.003 + 0.01 * np.linalg.norm(
                arc.chord
            ):
                found.append(
                    (
                        share,
                        solution
                        if y is event.y
                        else replace(finish(free.fixed(solution.values), y[:3]), event="transition"),
                    )
                )
    inside = [(share, s) for share, s in found if axis.low <= s.values[axis.name] <= axis.high]
    return [solution for _, solution in sorted(inside, key=lambda pair: pair[0])]


def _point_near(free: System, arc: Arc, share: float) -> Solution:
    """At a fixed value of the parameter, unless a fold is near."""
    guess = arc.at(share)
    if min(abs(arc.start.tangent[3]), abs(arc.end.tangent[3])) > 0.1:
        fixed = free.fixed(free.values_at(guess))
        root = correct(fixed, guess[:3], 2e-3)
        return finish(fixed, root.y, root.point)
    root = correct(free, guess, 2e-3, arc.chord)
    return finish(free, root.y, root.point, arc.chord)


def _state(free: System, solution: Solution, paths: list[Path]) -> str:
    """Whether another stable solution lies lower, by the energies at its nodes or by solving there."""
    if solution.event == "transition":
        return "ground"
    if solution.point.determinant < 0 and solution.event != "fold":
        return "barrier"
    y = _place(free, solution)
    energy = solution.energy
    for _, nodes in pieces(paths):
        for arc in arcs(nodes):
            if (arc.start.y[3] - y[3]) * (arc.end.y[3] - y[3]) < 0 and _lower(free, arc, y, energy):
                return "metastable"
    return "ground"


def _lower(free: System, arc: Arc, y: Array, energy: float) -> bool:
    share = arc.shares(3, y[3])[0]
    if (
        np.linalg.norm(arc.at(share) - y) < 0.02
        or max(n.point.determinant for n in (arc.start, arc.end) if n.tangent[3]) < 0
    ):
        return False
    ends = [point_outputs(node.point)[0] for node in (arc.start, arc.end)]
    doubt = 0.3 * abs(ends[1] - ends[0]) + 1e-4 * abs(energy)
    if not min(ends) - doubt < energy < max(ends) + doubt:
        return ends[0] < energy
    fixed = free.fixed(free.values_at(ALONG * y[3]))
    root = crossing(free, fixed, arc, y[3])
    rough = point_outputs(replace(fixed, extras=True)(root.y, root.point))[0]
    other = rough if abs(rough - energy) > 1e-3 * abs(energy) else finish(fixed, root.y, root.point).energy
    return other < energy - 1e-9 * abs(energy) - 1e-15
