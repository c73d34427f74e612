"""Learning curves: a flow of two order parameters, followed over any number of decades of α."""

import math
import warnings
from collections import Counter
from collections.abc import Callable

import numpy as np
from scipy.integrate import LSODA

from derive.errors import NotConverged

Velocity = Callable[[np.ndarray], np.ndarray]
Ending = Callable[[float, np.ndarray], bool]


class Stalled(NotConverged):
    """The steps shrank to nothing: the flow is singular, or its rounding noise is above the tolerance."""


class Curve:
    """The state at rising values of α. The steps do not depend on which values are asked for.

    Time runs as ln(1 + α/α₀), where α₀ is how long the start takes to change: power laws are then straight.
    A fixed point is stiff at large α, which LSODA notices. Once `ending(α, state)` holds, the state is None.
    It may take `patience` steps for each doubling of α.
    """

    def __init__(
        self,
        velocity: Velocity,
        start: np.ndarray,
        tolerance: float,
        ending: Ending | None = None,
        patience: int = 700,
    ) -> None:
        self._start, self._ending, self._ended = start, ending, False
        self._patience, self._steps = patience, Counter[int]()
        self.first_change = 1 / max(float(abs(velocity(start)).max()), 1e-100)

        def rate(time: float, state: np.ndarray) -> np.ndarray:
            return self.first_change * math.exp(time) * velocity(state)

        # Both parts of the state are logarithms, so it is the absolute tolerance that counts.
        self._solver = LSODA(
            rate, 0, start, 700, first_step=1e-6, max_step=2, atol=tolerance, rtol=max(tolerance / 20, 3e-14)
        )

    def at(self, alpha: float) -> np.ndarray | None:
        if alpha == 0:
            return self._start
        time, solver = float(np.logaddexp(0, math.log(alpha) - math.log(self.first_change))), self._solver
        while solver.t < time and not self._ended:
            self._step()
        return solver.dense_output()(time) if time <= solver.t else None

    def _step(self) -> None:
        solver = self._solver
        doubling = int(solver.t / math.log(2))
        self._steps[doubling] += 1
        if going := solver.status == "running" and self._steps[doubling] < self._patience:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                solver.step()
        alpha = self.first_change * math.expm1(solver.t)
        if not (going and solver.status == "running" and np.isfinite(solver.y).all()):
            raise Stalled(f"the flow could not be followed beyond alpha = {alpha:.6g}")
        self._ended = self._ending is not None and self._ending(alpha, solver.y)
