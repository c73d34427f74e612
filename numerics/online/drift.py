"""The optimal flow at any overlap: its averages to a stated error, and a table of them to integrate."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from derive.errors import NotConverged
from numerics.online import committee, formulas, parity
from numerics.online.averages import Averages
from numerics.online.setting import Setting

_SHARPEST = 3e3  # beyond this an overconfident student's cost is a⁴ times a constant
_EDGES = (-40.0, -16.0, -8.0, -4.0, -2.0, 0.0, 2.0, 5.0, 10.0, 20.0)  # of the table's panels, in ln r
_FURTHEST = 100.0  # in |ln r|; r⁴ is still a double


def _tolerance(setting: Setting) -> float:
    """For the change that a refinement makes. The refined value is then much better than this."""
    return 1e-10 if setting.machine == "parity" else 2e-9 if setting.K < 7 else 2e-8


def averages(setting: Setting, tangent: float, sign_only: bool = False) -> Averages:
    """The averages at r = tan(arccos ρ). With `sign_only`, just well enough to tell which way ρ moves."""
    true, believed = setting.true.sharpness(tangent), setting.believed.sharpness(tangent)
    flips = setting.true.flip
    sharpest = _SHARPEST * (float(np.clip(0.1 / flips ** (1 / 3), 1, 100)) if flips else max(1, true))
    if setting.believed.flip == 0 and believed > sharpest:
        found = _refined(setting, min(true, sharpest), sharpest, sign_only)
        error = found.error + 2 * found.shares[0] + 100 / _SHARPEST**2
        return Averages(found.scale + 4 * float(np.log(believed / sharpest)), found.shares, error, error)
    return _refined(setting, true, believed, sign_only)


@lru_cache(maxsize=1024)
def _refined(setting: Setting, true: float, believed: float, sign_only: bool) -> Averages:
    method = committee if setting.machine == "committee" else parity
    # A committee's first branch has one rule at every refinement, and that of parity is limited by rounding.
    unseen = 3e-11 if method is committee else 1e-13 * (1 + setting.K / 100)
    best, before = None, np.zeros(2)
    for found in method.refinements(setting, true, believed):
        if best is None:
            best = found.within(np.ones(2))
            continue
        change = found.distance(best) + unseen + 2e-15 * abs(found.scale)
        if max(found.distance(best)) < _tolerance(setting) or (
            sign_only and 50 * change[1] < abs(found.lean)
        ):
            return found.within(change)
        left = _remainder(change, before) if method is committee else 2 * change
        best, before = found.within(np.maximum(left, before / 3)), change
    if method is committee and not (best and best.error < 1e-3):
        estimate = committee.sampled(setting, true, believed)
        best = best if best and best.error < estimate.error else estimate
    if not (best and best.error < 0.5):
        raise NotConverged(f"the averages of the flow did not converge at a = {believed:g}")
    return best


def _remainder(change: np.ndarray, before: np.ndarray) -> np.ndarray:
    """A bound on the changes still to come. An overconfident committee's error falls only as 1/states."""
    ratio = np.minimum(change / np.where(before > 0, before, np.inf), 0.8)
    return np.asarray(change * np.maximum(2, 3 * ratio / (1 - ratio)))


@dataclass(frozen=True)
class _Panel:
    """A Chebyshev series of the scale and the shares, between two values of ln r."""

    low: float
    high: float
    coefficients: np.ndarray
    errors: np.ndarray  # of the scale, and of the shares

    def __call__(self, place: float) -> np.ndarray:
        angle = np.arccos(min(max((2 * place - self.low - self.high) / (self.high - self.low), -1), 1))
        return np.asarray(np.cos(angle * np.arange(len(self.coefficients))) @ self.coefficients)


def _fitted(setting: Setting, low: float, high: float) -> list[_Panel]:
    """The degree is doubled, and then the panel halved, until the series is as good as its values."""
    for degree in (6, 12, 24):
        nodes = np.cos(np.pi * (np.arange(degree + 1) / degree))
        values = [averages(setting, float(np.exp((low + high + (high - low) * t) / 2))) for t in nodes]
        coefficients = np.polynomial.chebyshev.chebfit(nodes, [value.row for value in values], degree)
        noise = np.max([[value.scale_error, value.share_error] for value in values], axis=0)
        tail = np.array([abs(coefficients[-2:, 0]).max(), abs(coefficients[-2:, 1:]).max()])
        if (tail < np.maximum(_tolerance(setting), noise) / 3).all():
            return [_Panel(low, high, coefficients, np.maximum(noise, 2 * tail))]
    if high - low < 0.3:
        return [_Panel(low, high, coefficients, noise + 10 * tail)]
    return _fitted(setting, low, (low + high) / 2) + _fitted(setting, (low + high) / 2, high)


@dataclass(frozen=True)
class Drift:
    """The flow of one setting. Its fixed panels are filled when first reached, so order cannot matter."""

    setting: Setting
    _panels: dict[int, list[_Panel]] = field(default_factory=dict)

    def _row(self, place: float) -> tuple[np.ndarray, np.ndarray]:
        end = min(max(place, _EDGES[0]), _EDGES[-1])
        if end != place:  # the averages have become a power of r
            (row, errors), outward = self._row(end), np.sign(end)
            power = round(row[0] - self._row(end - outward)[0][0]) * outward
            return row + [power * (place - end), 0, 0, 0], errors
        index = min(bisect_right(_EDGES, place), len(_EDGES) - 1)
        if index not in self._panels:
            self._panels[index] = _fitted(self.setting, _EDGES[index - 1], _EDGES[index])
        panel = next(panel for panel in self._panels[index] if place <= panel.high)
        return panel(place), panel.errors

    def velocity(self, state: np.ndarray, strained: bool) -> np.ndarray:
        """d(ln r, ln J)/dα. If `strained`, every average is moved by its error, in a way that adds up."""
        place = min(max(state[0], -_FURTHEST), _FURTHEST)
        (scale, first, second, third), (scale_error, share_error) = self._row(place)
        if strained:
            scale += np.copysign(scale_error, formulas.balance(first, second) - 1)
            first, second, third = first + share_error, second - share_error, third + share_error
        tangent = np.exp(place)
        third /= 1 + self.setting.believed.sharpness(tangent) ** 2
        return np.array(formulas.log_rates(self.setting.K, tangent, first, second, third)) * np.exp(scale)


@lru_cache(maxsize=32)
def drift(setting: Setting) -> Drift:
    return Drift(setting)
