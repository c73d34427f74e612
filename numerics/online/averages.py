"""The three averages of the optimal flow, in a form that neither overflows nor underflows at any K."""

from dataclasses import dataclass

import numpy as np

from numerics.online import formulas


@dataclass(frozen=True)
class Averages:
    """g_1, g_2 and g_3 as `shares` times exp(`scale`), with the first two shares adding up to 1.

    The third share is of order 1/(1 + a²) at the believed sharpness a, and is stored multiplied by that.
    The errors are absolute.
    """

    scale: float
    shares: tuple[float, float, float]
    scale_error: float = 0.0
    share_error: float = 0.0

    @staticmethod
    def of(values: np.ndarray, log_factor: float, believed: float) -> "Averages":
        total = values[0] + values[1]
        first, second, third = map(float, values / total)
        return Averages(log_factor + float(np.log(total)), (first, second, third * (1 + believed**2)))

    @property
    def lean(self) -> float:
        """From −1 to 1, with the sign of dρ/dα."""
        balance = formulas.balance(np.float64(self.shares[0]), self.shares[1])
        return float(1 - 2 / (1 + balance))

    @property
    def row(self) -> np.ndarray:
        return np.array([self.scale, *self.shares])

    @property
    def error(self) -> float:
        return max(self.scale_error, self.share_error)

    def distance(self, other: "Averages") -> np.ndarray:
        """Between the scales, and between the shares."""
        scale, *shares = abs(self.row - other.row)
        return np.array([scale, max(shares)])

    def within(self, errors: np.ndarray) -> "Averages":
        return Averages(self.scale, self.shares, *map(float, errors))
