"""Quadrature nodes for one branch's field, placed where the posterior changes."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from numerics.online.setting import Setting

REACH = 9.0  # the field's density is 1e-18 here
_BULK = np.array([0, 0.5, 1, 1.5, 2.25, 3, 4, 5, 6.25, 7.5, REACH])
_WINDOW = np.array([-6, -4, -2, 0, 2, 4, 6, 10, 16, 24, 36])


@cache
def _legendre(order: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


def on_panels(low: np.ndarray, high: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre nodes and their weights under the normal density, a row for each panel."""
    nodes, weights = _legendre(order)
    width = (high - low)[:, None]
    fields = low[:, None] + width * nodes
    return fields, width * weights * np.exp(-fields * fields / 2) / np.sqrt(2 * np.pi)


def graded(sharpnesses: Iterable[float]) -> np.ndarray:
    """Panel ends from 0 to the reach, which resolve the density and a unit of each sharpness."""
    ends = np.concatenate([_BULK, *(_BULK / a for a in sharpnesses if a > 1)])
    return np.unique(ends)


def half_line(true: float, believed: float, depths: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for x > 0, for units of the true and the believed sharpness.

    They also resolve each place where the believed unit's doubt falls through exp(−depth). Far out those
    are steps of width 1/x, which matter because a confident student is most moved by what it least expects.
    """
    depths = np.maximum(depths, 1.0)
    centres = 2 * np.round((depths - np.log(np.pi * depths) / 2) / 2)  # of (ax)²/2, on a lattice
    steps = np.sqrt(2 * np.unique(np.maximum(np.unique(centres)[:, None] + _WINDOW, 0))) / believed
    ends = np.union1d(graded([true, believed]), steps[steps < REACH])
    fields, weights = on_panels(ends[:-1], ends[1:], order)
    return fields.ravel(), weights.ravel()


def furthest_surprise(setting: Setting, true: float, believed: float) -> float:
    """The largest a·x at which a label still goes against a unit often enough to matter."""
    field = 8.5 if setting.true.flip else 8.5 / np.hypot(1, true)
    return float(min(REACH * believed, max(9.5, believed * field)))
