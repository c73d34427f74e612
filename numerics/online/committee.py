"""The committee machine's averages. The first branch sees the others through one number, κ.

So its own integrals are needed at few values of κ, onto which the weights of the others' states are gathered.
By symmetry one label stands for both.
"""

from collections.abc import Iterable, Iterator
from math import comb

import numpy as np

from numerics.online import formulas
from numerics.online.averages import Averages
from numerics.online.nodes import furthest_surprise, half_line
from numerics.online.others import Others, by_multisets, by_sampling
from numerics.online.setting import Setting

EXACT_UP_TO = 7  # branches
_COUNTS = (6, 8, 10, 13, 16, 20, 24, 28, 36, 48, 64, 90, 128, 180)  # states of one branch
_DEEP = 40  # below κ = −40 the integrals change on the scale of κ itself
_ORDER = 8  # of the first branch's rule, on each panel
_NODES = np.polynomial.chebyshev.chebpts1(12) / 2  # in a bin of unit width; good to 1e-12
_TO_NODES = np.linalg.inv(np.vander(_NODES, increasing=True))


def refinements(setting: Setting, true: float, believed: float) -> Iterator[Averages]:
    """Ever better values from products of Gauss rules, while their size is bearable."""
    most = 1_200_000 if setting.K <= EXACT_UP_TO else 130_000
    counts = [count for count in _COUNTS if comb(count + setting.K - 2, setting.K - 1) <= most]
    return (with_states(setting, true, believed, count) for count in counts if len(counts) > 1)


@np.errstate(all="ignore")
def with_states(setting: Setting, true: float, believed: float, count: int, order: int = _ORDER) -> Averages:
    parts = _integrated(setting, true, believed, by_multisets(setting, true, believed, count), order)
    return Averages.of(parts.sum(axis=0), 0.0, believed)


def sampled(setting: Setting, true: float, believed: float) -> Averages:
    """From scrambled Sobol points. The error is four standard errors."""
    points = 2 ** int(np.clip(np.log2(6e5 / setting.K**1.5), 7, 13))
    with np.errstate(all="ignore"):
        parts = _integrated(setting, true, believed, by_sampling(setting, true, believed, points), _ORDER)
    mean = Averages.of(parts.mean(axis=0), 0.0, believed)
    deviations = [Averages.of(part, 0.0, believed).distance(mean) for part in parts]
    return mean.within(4 * np.sqrt(np.mean(np.square(deviations), axis=0) / (len(parts) - 1)) + 1e-9)


def _integrated(
    setting: Setting, true: float, believed: float, pieces: Iterable[Others], order: int
) -> np.ndarray:
    """What each piece adds to g_1, g_2 and g_3."""
    log_floor = np.log(setting.believed.flip) - formulas.log_fidelity(setting.believed.flip)
    deepest = max(log_floor, -(furthest_surprise(setting, true, believed) ** 2) / 2 - _DEEP)
    first, last = int(np.floor(_squeezed(np.array(deepest)))), int(max(log_floor, 0)) + 28
    gathered = []
    for others in pieces:
        kappa = np.logaddexp(log_floor, others.log_won) - others.log_tied
        place = _squeezed(np.fmax(kappa, deepest)) - first
        near = place < last - first  # beyond, the first branch is all but ignored
        unmoved = formulas.corrupted(others.won, setting.true.flip)
        moved = formulas.fidelity(setting.true.flip) * others.tied
        masses = [(others.weight * part)[near] for part in (unmoved, moved)]
        gathered.append(_gathered(place[near], masses, last - first))
    weights = np.array(gathered)
    used = weights.any(axis=(0, 1))
    places = (np.arange(first, last)[:, None] + 0.5 + _NODES)[used]
    integrals = _first_branch(true, believed, _released(places), order)
    return 2 * np.einsum("pkn,kgn->pg", weights[:, :, used], integrals)


def _squeezed(kappa: np.ndarray) -> np.ndarray:
    return np.where(kappa > -_DEEP, kappa, -_DEEP - 2 * np.log(np.maximum(-kappa / _DEEP, 1)))


def _released(place: np.ndarray) -> np.ndarray:
    return np.where(place > -_DEEP, place, -_DEEP * np.exp((-_DEEP - place) / 2))


def _gathered(place: np.ndarray, masses: list[np.ndarray], count: int) -> np.ndarray:
    """Weights at each bin's nodes that stand for the masses in it, exactly for a polynomial."""
    bins = place.astype(np.intp)
    offset = place - bins - 0.5
    moments = np.empty((len(masses), count, len(_NODES)))
    for kind, mass in enumerate(masses):
        for power in range(len(_NODES)):
            moments[kind, :, power] = np.bincount(bins, mass, count)
            mass = mass * offset
    return moments @ _TO_NODES


def _first_branch(true: float, believed: float, kappas: np.ndarray, order: int) -> np.ndarray:
    """The three integrals at each κ: where the true label does not depend on this unit, and where it does."""
    half, weights = half_line(true, believed, -kappas, order)
    fields, weights = np.concatenate([-half, half]), np.tile(weights, 2)
    score = formulas.score(believed, fields, kappas[:, None])
    truths = [(1.0, 0.0), (formulas.chance(true, fields), formulas.chance_slope(true, fields))]
    return np.array(
        [[part @ weights for part in formulas.integrands(*truth, score, fields)] for truth in truths]
    )
