"""I, C and Λ_c, the constants of learning under output noise, to mpmath's precision in force."""

from collections.abc import Callable
from functools import cache
from typing import Any

import mpmath as mp

from derive.errors import NotConverged
from derive.online import limits
from derive.symbols import flip, flip_est
from numerics import precise
from numerics.contours import crossing
from numerics.lambdify import kernel
from numerics.online.optimal import OptimalStudent
from numerics.online.setting import Noise, Setting


@cache
def _integrand() -> Callable[..., Any]:
    """That of 2/C. Its two moments share one average, so that they cancel before any rounding."""
    moments = {symbol: limits.moment(n) for n, symbol in enumerate((limits.A1, limits.A2), 1)}
    body = limits.output_noise_rate("parity").xreplace({a: moment.body for a, moment in moments.items()})
    return kernel([limits.moment(1).variable, flip, flip_est], [body], "mpmath")


def inverse_coefficient(true: Any, believed: Any) -> Any:
    """2/C(λ, Λ), which is I(λ) at Λ = λ. A student who allows for no flips and meets some has −∞."""
    if true and not believed:
        return mp.mpf("-inf")
    if believed == 0.5:
        return mp.mpf(0)
    integrand = _integrand()
    return precise.gaussian_average(
        lambda t: integrand(t, true, believed)[0], analytic=believed > 1e-20 or not true
    )


def critical_estimate(true: Any) -> Any:
    """Λ_c(λ), below which learning is not robust. The root is found in doubles, and polished in ln Λ."""
    if true in (0, 0.5):
        return mp.mpf(true)

    def margin(believed: float) -> float:
        return OptimalStudent(
            Setting("parity", 1, Noise(float(true), 1, 0), Noise(believed, 1, 0))
        ).robust_margin()

    rough = crossing(margin, 0, float(true), 1e-300)
    if not rough:
        raise NotConverged(f"the critical estimate at flip = {float(true):g} is below 1e-300")
    wanted = mp.mp.dps
    with mp.extradps(8):
        before, place = mp.log(rough) * (1 + mp.mpf(10) ** -11), mp.log(rough)
        last = inverse_coefficient(true, mp.exp(before))
        for _ in range(30):  # secant steps, each of which leaves an error of about the last two multiplied
            value = inverse_coefficient(true, mp.exp(place))
            step = value * (place - before) / (value - last) if value else 0
            if abs(step * (place - before)) < mp.mpf(10) ** -(wanted + 4):
                return mp.exp(place - step)
            before, last, place = place, value, place - step
    raise NotConverged(f"the critical estimate at flip = {float(true):g} did not converge")
