"""Adaptive Gauss–Legendre quadrature of many integrands on many panels at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre

from numerics.cavity.roots import Array

_HALVES = np.array([0, 0.5, 1])[:, None]
_GRADED = np.array([0, 1 / 16, 1 / 4, 1 / 2, 3 / 4, 15 / 16, 1])[:, None]  # for a singular end
_DEEPEST = 16


@dataclass(frozen=True)
class Level:
    """How finely to average."""

    order: int  # nodes per panel
    reach: float  # standard deviations
    pieces: int  # panels across that range, before any feature or refinement adds more
    tolerance: float  # relative


@lru_cache
def rule(order: int) -> tuple[Array, Array, Array]:
    """Nodes on (0, 1) as a column, weights, and rows that give the last two and middle two Legendre terms."""
    nodes, weights = legendre.leggauss(order)
    degrees = np.array([order - 1, order - 2, order // 2, order // 2 - 1])
    terms = legendre.legvander(nodes, order - 1).T[degrees] * weights * (degrees[:, None] + 0.5)
    return (nodes[:, None] + 1) / 2, weights / 2, terms


@dataclass(frozen=True)
class Sample:
    """Integrands times panel widths, as [integrand, node, panel]. The first `watched` steer the refinement."""

    values: Array
    watched: int
    weight: Array | float = 1.0  # of a panel in the total
    importance: Array | float = 1.0  # of a panel's error
    noise: Array | float = 0.0  # relative rounding error of the values, which no refinement would lessen


@dataclass(frozen=True)
class Integral:
    panels: Array  # a column each
    sums: Array  # [integrand, panel]
    scale: Array  # of each watched integrand: the total of its absolute values
    error: Array  # of each watched integrand, relative to its scale


def integrate(
    panels: Array,
    sample: Callable[[Array], Sample],
    split: Callable[[Array, Array], Array],
    order: int,
    tolerance: float,
    scale: Array | float = 1e-300,
) -> Integral:
    """Split panels until each one's error is within the tolerance. `split` cuts columns at given shares.

    Gauss's error is the Legendre term of degree 2n, which is extrapolated from those of degree n/2 and n.
    """
    _, weights, terms = rule(order)
    most = 4 * panels.shape[1] + 60
    kept_panels, kept_sums, size, error = [], [], 0.0, 0.0
    for depth in range(_DEEPEST + 1):
        found = sample(panels)
        sums = weights @ found.values
        watched = found.values[: found.watched]
        size_here = np.abs(sums[: found.watched])
        whole = np.maximum(size + (size_here * found.weight).sum(axis=1), scale)
        sizes = np.abs(terms @ watched)
        tail, middle = sizes[:, 0] + sizes[:, 1], sizes[:, 2] + sizes[:, 3]
        errors = tail * (tail / (np.maximum(middle, tail) + 1e-300)) ** 2 / whole[:, None]
        coarse = ((errors * found.importance > tolerance) & (tail > found.noise * size_here)).any(axis=0)
        count = np.count_nonzero(coarse)
        if count == 0 or count > most or depth == _DEEPEST:
            break
        fine = ~coarse
        kept_panels.append(panels[:, fine])
        kept_sums.append(sums[:, fine])
        size, error = size + size_here @ (fine * found.weight), error + errors @ (fine * found.weight)
        panels = split(panels[:, coarse], _HALVES if depth < 3 else _GRADED)
    if kept_panels:
        panels, sums = np.hstack([*kept_panels, panels]), np.hstack([*kept_sums, sums])
    return Integral(panels, sums, whole, error + (errors * found.weight).sum(axis=1))


def cut(panels: Array, shares: Array) -> Array:
    """Panels whose rows are (owner, low, high), each cut at these shares of its width."""
    owner, low, high = panels
    edges = low + (high - low) * shares
    edges[-1] = high
    return np.array([np.tile(owner, len(shares) - 1), edges[:-1].ravel(), edges[1:].ravel()])
