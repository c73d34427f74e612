"""The usual script: adaptive quadrature, a scalar minimisation for x, and damped iteration to 1e-6.

It is written by hand for a sigmoid student, as such scripts are, and is given every easy advantage: plain
`math`, a fixed rule for the smooth outer average, and Stein's form, so that a gap needs no terms of its own.
"""

import math
import time

import numpy as np
from scipy.integrate import quad_vec
from scipy.optimize import minimize_scalar

_U, _WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


def sigmoid(x: float) -> float:
    return 0.5 * (1 + math.tanh(x / 2))


def activation(t: float, s: float, gamma: float) -> float:
    """The minimum lies between t and s. Where there may be two, each half of the way is searched."""
    label = sigmoid(s)

    def cost(x: float) -> float:
        return (x - t) ** 2 / (2 * gamma) + (label - sigmoid(x)) ** 2 / 2

    cuts = [t, s] if gamma < 16 else [t, t + math.copysign(min(abs(s - t) / 2, 1.2), s - t), s]
    found = (
        minimize_scalar(cost, bounds=sorted(ends), method="bounded", options={"xatol": 1e-8})
        for ends in zip(cuts, cuts[1:], strict=False)
    )
    return float(min(found, key=lambda result: result.fun).x)


def averages(gamma: float, R: float, q: float, T: float) -> np.ndarray:
    """<d v>/σ, <d u>/√(1 + T²) and <d²>, with d = x − t."""
    stretch = math.sqrt(1 + T * T)
    sigma = math.sqrt(q - (R / stretch) ** 2)
    total = np.zeros(3)
    for u, weight in zip(_U[20:], _WEIGHTS[20:], strict=True):  # the two halves are mirror images

        def integrand(v: float, u: float = u) -> np.ndarray:
            t = R * u / stretch + sigma * v
            d = activation(t, stretch * u, gamma) - t
            return math.exp(-v * v / 2) * np.array([d * v / sigma, d * u / stretch, d * d])

        if weight > 1e-9:
            total += weight * quad_vec(integrand, -6, 6, epsabs=1e-7 / weight, epsrel=1e-6)[0]
    return total / math.pi


def solve(alpha: float, lam: float, T: float, seconds: float, damping: float = 0.3) -> np.ndarray | None:
    """(γ, R, q) of the sigmoid model, or None if the time runs out."""
    state, deadline = np.array([10.0, 0.8, 1.5]), time.process_time() + seconds
    while time.process_time() < deadline:
        gamma, R, q = state
        by_v, by_u, shift = averages(gamma, R, q, T)
        stiffness = gamma * lam - alpha * by_v
        overlap = alpha * (by_u - by_v * R / (1 + T * T)) / stiffness
        update = np.array([gamma / stiffness, overlap, overlap**2 + alpha * shift / stiffness**2])
        if np.abs(update / state - 1).max() < 1e-6:
            return update
        state = damping * state + (1 - damping) * update
    return None
