"""One kind of event as a curve in two parameters: the mean-field equations, and one condition more."""

from dataclasses import dataclass, replace

import numpy as np

from derive.errors import NotConverged
from numerics.cavity.events import past_onset
from numerics.cavity.roots import Array
from numerics.cavity.solution import point_outputs
from numerics.cavity.system import Point, System

_STEP = -1e-4  # of the finite differences, and downwards in γ, which is away from the gaps


@dataclass(frozen=True)
class LocusPoint:
    y: Array
    residual: Array
    jacobian: Array
    points: tuple[Point, ...]  # one state, or the two of a transition


@dataclass(frozen=True)
class Locus:
    """The unknowns are one state, or two for a transition, and then both parameters."""

    kind: str
    system: System

    def __call__(self, y: Array, near: LocusPoint | None = None) -> LocusPoint:
        extras = self.system.extras or self.kind in ("at", "transition")
        system = replace(self.system, extras=extras, marginal=self.kind == "gap_onset")
        count = (len(y) - 2) // 3
        columns = [np.r_[3 * i : 3 * i + 3, -2, -1] for i in range(count)]
        points = tuple(system(y[mine], near and near.points[i]) for i, mine in enumerate(columns))
        jacobian = np.zeros((len(y) - 1, len(y)))
        for i, (mine, point) in enumerate(zip(columns, points, strict=True)):
            jacobian[3 * i : 3 * i + 3, mine] = point.jacobian
        signs = (1, -1)[:count]
        if near is not None and np.abs(y - near.y).max() < 0.05:
            jacobian[-1] = near.jacobian[-1]
        else:
            for sign, mine, point in zip(signs, columns, points, strict=True):
                jacobian[-1, mine] += sign * self._gradient(system, point)
        condition = sum(sign * self._condition(point) for sign, point in zip(signs, points, strict=True))
        return LocusPoint(y, np.concatenate([*(p.residual for p in points), [condition]]), jacobian, points)

    def _condition(self, point: Point) -> float:
        if self.kind == "fold":
            return point.determinant
        if self.kind == "gap_onset":
            return past_onset(point)
        if self.kind == "transition":
            return point_outputs(point)[0]
        if point.gapped:
            raise NotConverged("the AT line ends where gaps open")
        return float(np.log(point_outputs(point)[1]))

    def _gradient(self, system: System, point: Point) -> Array:
        here, gradient = self._condition(point), np.zeros(5)
        # The energy is taken in a form that is stationary in the state.
        for i in range(3 if self.kind == "transition" else 0, 5):
            step = _STEP if i < 3 else -_STEP
            y = point.y + step * np.eye(5)[i]
            gradient[i] = (self._condition(system.moved(point, y, self.kind != "gap_onset")) - here) / step
        return gradient
