"""What lambdified code calls: each special function in a form that keeps its tails."""

from typing import Any

import mpmath as mp
import numpy as np
from scipy import special


def _sigmoid(z: Any) -> Any:
    small = np.exp(-np.abs(z))  # scipy's expit flushes to zero from −709.8, before the double does
    return np.where(z < 0, small, 1.0) / (1 + small)


def _mp_tail(z: Any) -> Any:
    if abs(z) > 1e50:  # mpmath's erfc overflows on these; the next term is beyond any precision in use
        return mp.mpf(1) if z < 0 else mp.npdf(z) / z * (1 - z**-2 + 3 * z**-4)
    with mp.extraprec(10 + 2 * max(0, mp.mag(z))):
        return mp.erfc(z / mp.sqrt(2)) / 2


def _mp_hazard(z: Any) -> Any:
    with mp.extraprec(10 + 2 * max(0, mp.mag(z))):
        return mp.npdf(z) / _mp_tail(z)


NUMPY: dict[str, Any] = {
    "H": lambda z: special.ndtr(-z),
    "logH": lambda z: special.log_ndtr(-z),
    "hazard": lambda z: np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2)),
    "sigmoid": _sigmoid,
    "softplus": lambda z: np.maximum(z, 0.0) + np.log1p(np.exp(-np.abs(z))),
    "where": np.where,
    "heaviside": np.heaviside,
    "maximum": np.maximum,
    "minimum": np.minimum,
}

MPMATH: dict[str, Any] = {
    "H": _mp_tail,
    "logH": lambda z: mp.log(_mp_tail(z)) if z > 0 else mp.log1p(-_mp_tail(-z)),
    "hazard": _mp_hazard,
    "sigmoid": lambda z: 1 / (1 + mp.exp(-z)),
    "softplus": lambda z: mp.log1p(mp.exp(z)),
}
