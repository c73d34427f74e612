"""Rules for averaging over a committee's other K − 1 branches, which are exchangeable."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement
from math import comb, factorial

import numpy as np
from scipy import special
from scipy.linalg import eigh_tridiagonal

from numerics.online import formulas
from numerics.online.nodes import furthest_surprise, graded, half_line, on_panels
from numerics.online.setting import Setting
from numerics.online.votes import LOGS, won_and_tied

_CHUNK = 8192  # states counted at once, which stay in the cache
REPLICATES = 12
Map = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Others:
    """Weighted states of the other branches: the chances that they win the vote, and that they tie it."""

    weight: np.ndarray
    log_won: np.ndarray  # as the student believes
    log_tied: np.ndarray
    won: np.ndarray  # in truth
    tied: np.ndarray


def is_overconfident(setting: Setting) -> bool:
    """Whether labels arrive that the student holds to be all but impossible."""
    true, believed = setting.true, setting.believed
    return believed.flip < 1e-200 and (true.flip > believed.flip or true.spread > believed.spread)


def _believed(ayes: np.ndarray, noes: np.ndarray) -> list[np.ndarray]:
    return [np.log(chance) for chance in won_and_tied(ayes, noes)]


def _gauss_rule(setting: Setting, true: float, believed: float, count: int) -> tuple[np.ndarray, ...]:
    """One branch as `count` states: weights, ln of the believed chances of aye and no, and the true ones.

    It is the Gauss rule for a variable that levels off where the unit is as good as certain. The true chance
    enters linearly, so its projection on the rule's polynomials serves.
    """
    half, weights = half_line(true, believed, np.arange(0, 20 + 2 * count, 2), 8 + count // 8)
    root = np.sqrt(np.tile(weights, 2))
    level, invert = _levelling(setting, true, believed, count)
    values = level(believed * half)
    nodes, vectors, basis = _lanczos(np.concatenate([-values, values]), root, count)
    scaled = np.sign(nodes) * invert(np.minimum(abs(nodes), values.max() * (1 - 1e-15)))
    ayes, noes = formulas.log_chance(1.0, scaled), formulas.log_chance(1.0, -scaled)
    shortfall = formulas.chance(true, -half) - formulas.chance(believed, -half)
    projected = vectors.T @ (basis @ (root * np.concatenate([shortfall, -shortfall]))) / vectors[0]
    return vectors[0] ** 2, ayes, noes, np.exp(ayes) + projected, np.exp(noes) - projected


def _levelling(setting: Setting, true: float, believed: float, count: int) -> tuple[Map, Map]:
    """A bounded function of a·x > 0, and its inverse.

    With flips, the vote is smoothest in the probit of the chance that includes them. Without, no doubt is too
    small to matter, and a longer rule can afford to look further out.
    """
    flip = setting.believed.flip
    if flip < 1e-6 or believed < 1e-3:
        surprise = min(furthest_surprise(setting, true, believed), 3 * np.sqrt(-np.log(flip)))
        width = 0.85 * np.sqrt(count) * max(1, surprise / 24 * (setting.true != setting.believed))
        return lambda t: special.erf(t / width), lambda z: width * special.erfinv(z)
    floor = min(flip, 0.2)
    return (
        lambda t: -special.ndtri(floor + (1 - 2 * floor) * special.ndtr(-t)),
        lambda z: -special.ndtri(np.maximum(special.ndtr(-z) - floor, 1e-20) / (1 - 2 * floor)),
    )


def _lanczos(values: np.ndarray, root: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Nodes, eigenvectors and polynomials of the even measure with weights root² at these values."""
    basis, couplings = np.empty((count, len(values))), np.empty(count - 1)
    basis[0] = root / np.linalg.norm(root)
    for k in range(1, count):
        vector = values * basis[k - 1]
        for _ in range(2):  # twice, as the measure may be two atoms and very little else
            vector -= basis[:k].T @ (basis[:k] @ vector)
        couplings[k - 1] = np.linalg.norm(vector)
        basis[k] = vector / couplings[k - 1]
    nodes, vectors = eigh_tridiagonal(np.zeros(count), couplings)
    return nodes, vectors, basis


@lru_cache(maxsize=16)
def _multisets(count: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each way to give `size` branches one of `count` states, as a column, and how many orders it has."""
    total = comb(count + size - 1, size)
    ways = combinations_with_replacement(range(count), size)
    states = np.fromiter(ways, dtype=(np.uint8, size), count=total).T.copy()
    orders, run = np.full(total, factorial(size), dtype=float), np.ones(total)
    for before, state in zip(states, states[1:], strict=False):
        run = np.where(state == before, run + 1, 1)
        orders /= run
    return states, orders


def by_multisets(setting: Setting, true: float, believed: float, count: int) -> Iterator[Others]:
    """The product of Gauss rules, in pieces, with each set of states counted once."""
    weights, log_ayes, log_noes, true_ayes, true_noes = _gauss_rule(setting, true, believed, count)
    states, orders = _multisets(count, setting.K - 1)
    sizes = weights * (abs(true_ayes) + abs(true_noes))
    size = orders.copy()
    for column in states:
        size *= sizes[column]
    kept = np.flatnonzero(size > 1e-11 / len(size))
    underflows = min(log_ayes) * setting.K / 2 < -690 and is_overconfident(setting)
    for start in range(0, len(kept), _CHUNK):
        chosen = kept[start : start + _CHUNK]
        index = states[:, chosen].astype(np.intp)
        if underflows:
            logs = list(won_and_tied(log_ayes[index], log_noes[index], LOGS))
        else:
            logs = _believed(np.exp(log_ayes)[index], np.exp(log_noes)[index])
        truth = np.exp(logs) if true == believed else won_and_tied(true_ayes[index], true_noes[index])
        yield Others(orders[chosen] * weights[index].prod(axis=0), *logs, *truth)


@lru_cache(maxsize=2)
def _normals(size: int, points: int) -> np.ndarray:
    """Scrambled Sobol points as standard normals, with the axes (replicate, branch, point).

    They are reflected so that the first, most even coordinate gives their sum, which the vote follows.
    """
    from scipy.stats import qmc

    uniform = np.array([qmc.Sobol(size, rng=seed).random(points).T for seed in range(REPLICATES)])
    mirror = np.eye(size)[0] - 1 / np.sqrt(size)
    reflection = np.eye(size) - 2 * np.outer(mirror, mirror) / (mirror @ mirror)
    return reflection @ special.ndtri(uniform + 2.0**-31)


def _given_aye(believed: float) -> Map:
    """The rising map from a standard normal to the field of a unit that is believed to have voted aye."""
    from scipy.interpolate import PchipInterpolator

    ends = np.union1d(graded([believed]), np.geomspace(1e-12, 1, 28))
    half = np.interp(np.arange(16 * len(ends) - 15) / 16, np.arange(len(ends)), ends)
    edges = np.concatenate([-half[:0:-1], half])
    fields, weights = on_panels(edges[:-1], edges[1:], 4)
    masses = 2 * (weights * formulas.chance(believed, fields)).sum(axis=1)
    below, above = np.cumsum(masses)[:-1], np.cumsum(masses[::-1])[-2::-1]
    normals = np.where(below < above, special.ndtri(below), -special.ndtri(above))
    normals, first = np.unique(np.clip(normals, -9, 9), return_index=True)
    spline: Map = PchipInterpolator(normals[1:-1], edges[1:-1][first][1:-1])
    return spline


def by_sampling(setting: Setting, true: float, believed: float, points: int) -> Iterator[Others]:
    """Independent estimates, from fields drawn given that the believed hidden units tie, and their opposites.

    The integrands are close to proportional to the chance of that tie, so little variance is left. A student
    who allows for almost no flips also learns from votes far from a tie, so then half the points are plain.
    """
    size = setting.K - 1
    sides, given_aye = np.repeat([1, -1], size // 2)[:, None], _given_aye(believed)
    tie = comb(size, size // 2) / 2**size
    defensive = setting.believed.flip < min(0.02, setting.true.flip) or is_overconfident(setting)
    for normals in _normals(size, points):
        fields = sides * given_aye(sides * normals)
        fields = np.hstack([fields, normals]) if defensive else fields
        logs = _believed(*_mirrored(believed, fields))
        if is_overconfident(setting):
            both = np.hstack([fields, -fields])
            lost = ~(np.minimum(*logs) > -650)
            far = both[:, lost]
            ayes, noes = (formulas.log_chance(believed, side * far) for side in (1, -1))
            logs[0][lost], logs[1][lost] = won_and_tied(ayes, noes, LOGS)
        truth = np.exp(logs) if true == believed else won_and_tied(*_mirrored(true, fields))
        yield Others(1 / (2 * points * (np.exp(logs[1]) / tie + defensive)), *logs, *truth)


def _mirrored(sharpness: float, fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chances of aye and of no, at these fields and then at their opposites."""
    less = formulas.chance(sharpness, -np.minimum(abs(fields), 37.5 / sharpness))
    ayes, noes = np.where(fields < 0, less, 1 - less), np.where(fields < 0, 1 - less, less)
    return np.hstack([ayes, noes]), np.hstack([noes, ayes])
