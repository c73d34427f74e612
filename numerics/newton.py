"""Newton's method for a system that returns its own Jacobian, and may refuse a point."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from derive.errors import CavitasError, NotConverged

Array = NDArray[np.float64]


class Evaluated(Protocol):
    @property
    def y(self) -> Array: ...
    @property
    def residual(self) -> Array: ...
    @property
    def jacobian(self) -> Array: ...


# (y, an evaluation nearby or None) -> Evaluated. It raises a CavitasError where it is undefined.
Equations = Callable[[Array, Any], Any]


@dataclass(frozen=True)
class Root:
    """`y` is one Newton step beyond the last evaluation, `point`."""

    y: Array
    point: Any
    iterations: int


def bordered(point: Evaluated, normal: Array | None) -> Array:
    return point.jacobian if normal is None else np.vstack([point.jacobian, normal])


def newton_step(point: Evaluated, normal: Array | None = None) -> Array:
    """With one unknown more than equations, the step is at right angles to `normal`."""
    residual = point.residual if normal is None else np.append(point.residual, 0.0)
    try:
        return np.linalg.solve(bordered(point, normal), -residual)
    except np.linalg.LinAlgError:
        raise NotConverged("the equations are singular here") from None


def correct(
    f: Equations, y: Array, tolerance: float, normal: Array | None = None, near: Any = None, patience: int = 8
) -> Root:
    """The root near y. It gives up early, rather than wander to another one."""
    last = 1.0
    for iteration in range(1, patience + 1):
        near = f(y, near)
        step = newton_step(near, normal)
        size = float(np.abs(step).max())
        y = y + step
        if size <= tolerance:
            return Root(y, near, iteration)
        if not size < (last if iteration > 2 else 1.0):
            break
        last = size
    raise NotConverged("Newton's method did not converge")


def settle(f: Equations, y: Array, tolerance: float, patience: int = 30) -> Root:
    """A root from far away, by steps of limited length that are halved until the residual falls."""
    point = f(y, None)
    sizes = [float(np.linalg.norm(point.residual))]
    for iteration in range(1, patience + 1):
        step = newton_step(point)
        size = float(np.abs(step).max())
        if size <= tolerance:
            return Root(point.y + step, point, iteration)
        point = _descend(f, point, step * min(1.0, 3 / size), max(sizes[-2:]))
        sizes.append(float(np.linalg.norm(point.residual)))
        if len(sizes) > 8 and sizes[-1] > 0.9 * sizes[-8]:
            break
    raise NotConverged("Newton's method did not converge")


def _descend(f: Equations, point: Evaluated, step: Array, worst: float) -> Any:
    for share in (1, 0.4, 0.12, 0.03):
        try:
            moved = f(point.y + share * step, point)
        except CavitasError:
            continue
        if np.linalg.norm(moved.residual) < worst:
            return moved
    raise NotConverged("Newton's method did not converge")
