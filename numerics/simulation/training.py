"""Minimise E = Σ ℓ(x) + (λ/2)|J|² (Eq. 2), and show that a minimum was reached.

L-BFGS descends into a basin, as the paper's gradient descent does, and Newton's method finishes there.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, eigh, lapack
from scipy.optimize import minimize

from derive.errors import NotConverged
from numerics.simulation.corners import RoundedLoss, rounded
from numerics.simulation.examples import Array, Examples

TOLERANCE = 1e-9  # on the gradient, relative to the forces that cancel in it, and on x at a corner
NEWTON_STEPS = 300
ROUNDS = 60  # of the multipliers
RUNAWAY = 1e8  # a length of J per weight that no minimum has

_UNBOUNDED = "the weights grow without bound, so the energy has no minimum"


@dataclass(frozen=True)
class Minimum:
    weights: Array
    susceptibility: float | None  # γ = tr(Hessian⁻¹)/N (Eq. A4); None where that means nothing


@dataclass(frozen=True)
class _Energy:
    inputs: Array  # ξ/√N, a row per example
    loss: RoundedLoss
    lam: float

    def __call__(self, weights: Array) -> tuple[float, Array]:
        """The energy and its gradient."""
        loss, slope = self.loss.slope(self.inputs @ weights)
        return loss.sum() + self.lam * (weights @ weights) / 2, slope @ self.inputs + self.lam * weights

    def hessian(self, weights: Array) -> Array:
        curvature = self.loss.curvature(self.inputs @ weights)
        total = self.lam * np.eye(len(weights))
        for sign in (1, -1):  # as AᵀA, which BLAS does in half the time
            rows = ~(sign * curvature <= 0)  # NaN too, so that it shows
            scaled = self.inputs[rows]
            scaled *= np.sqrt(sign * curvature[rows])[:, None]
            total += sign * (scaled.T @ scaled)
        return total


@np.errstate(all="ignore")
def train(inputs: Array, examples: Examples, lam: float, start: Array) -> Minimum:
    """The local minimum downhill from `start`. Raises NotConverged, with the reason, if there is none."""
    loss = rounded(examples)
    narrowest = 1e-4 * loss.width
    weights = _descend(_Energy(inputs, loss, lam), start)
    for _ in range(ROUNDS):
        weights = _newton(_Energy(inputs, loss, lam), weights)
        x = inputs @ weights
        if loss.violation(x) <= TOLERANCE * max(1, abs(x).max()):
            return Minimum(
                weights, _susceptibility(_Energy(inputs, loss.updated(x, narrowest), lam), weights)
            )
        loss = loss.updated(x, max(loss.width / 4, narrowest))
    raise NotConverged("the examples did not settle on the corners of the loss")


def _descend(energy: _Energy, start: Array) -> Array:
    """In units of the first gradient, so that the scale of the loss does not matter."""
    unit = abs(energy(start)[1]).max()
    if not 0 < unit < np.inf:
        return start
    options = {"maxiter": 5000, "ftol": 1e-13, "gtol": 1e-6}
    found = minimize(
        lambda w: [v / unit for v in energy(w)], start, jac=True, method="L-BFGS-B", options=options
    )
    return found.x if np.isfinite(found.fun) or not np.abs(found.x).max() < RUNAWAY else start


def _newton(energy: _Energy, weights: Array) -> Array:
    """A point where the gradient vanishes and no direction curves down."""
    length = np.linalg.norm
    for _ in range(NEWTON_STEPS):
        if not abs(weights).max() < RUNAWAY:
            raise NotConverged(_UNBOUNDED)
        (value, gradient), hessian = energy(weights), energy.hessian(weights)
        if not (np.isfinite(value) and np.isfinite(gradient).all() and np.isfinite(hessian).all()):
            raise NotConverged("the loss or its derivatives are not finite at some example's activation")
        if not (hessian.any() or gradient.any()):
            raise NotConverged("the energy is flat, so it does not fix the weights; set lam above 0")
        step, convex = _direction(hessian, gradient)
        forces = length(energy.loss.slope(energy.inputs @ weights)[1])
        # Where the fit is perfect there are no forces to compare with, but the step is nothing.
        nothing = 1e-12 * (1 + length(weights))
        if convex and (length(gradient) <= TOLERANCE * forces or length(step) <= nothing):
            return weights
        weights = _downhill(energy, weights, step, value, gradient @ step)
    if energy.lam == 0 and step @ weights > 0.1 * length(step) * length(weights):
        raise NotConverged(_UNBOUNDED)
    raise NotConverged(f"the gradient had not vanished after {NEWTON_STEPS} Newton steps")


def _direction(hessian: Array, gradient: Array) -> tuple[Array, bool]:
    """Newton's step, and whether the energy is convex here. If not, the step leads away from the saddle."""
    floor = 1e-13 * (abs(hessian.diagonal()).max() or 1e9 * abs(gradient).max())  # for flat directions
    factor, failed = lapack.dpotrf(hessian + floor * np.eye(len(hessian)), overwrite_a=True)
    if not failed:
        return -cho_solve((factor, False), gradient, check_finite=False), True
    curvatures, axes = eigh(hessian)
    along = -(gradient @ axes) / (abs(curvatures) + floor)
    along[0] = np.copysign(max(abs(along[0]), 1e-2), along[0])
    return axes @ along, False


def _downhill(energy: _Energy, weights: Array, step: Array, value: float, slope: float) -> Array:
    """Armijo's line search. Once a change of energy is lost in rounding, the slope decides."""
    for halvings in range(100):
        size = 0.5**halvings
        trial, gradient = energy(weights + size * step)
        level = abs(trial - value) <= 1e-12 * abs(value)
        if gradient @ step <= -slope / 2 if level else trial <= value + 1e-4 * size * slope:
            return weights + size * step
    raise NotConverged("no step lowers the energy, though its gradient is not zero")


def _susceptibility(energy: _Energy, weights: Array) -> float | None:
    if energy.lam == 0 and len(energy.loss.place):  # corners pin every direction against a small push
        return None
    factor, failed = lapack.dpotrf(energy.hessian(weights))
    if failed or factor.diagonal().min() < 1e-6 * factor.diagonal().max():
        return None
    return float((lapack.dtrtri(factor, overwrite_c=True)[0] ** 2).sum() / len(weights))
