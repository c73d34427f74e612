"""The self-test's cases: points, mpmath's values there, and how far double precision may stray."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from cavitas.codegen.functions import Function
from derive.stable import stabilise
from numerics.rounding import value_and_error

CASES = 10  # per function
RELATIVE = 1e-12
_MODERATE = (0.3, -1.7, 0.85, 2.5, -0.4, 0.05, 1.2, 6.5, 17.0, 140.0)
_TAILS = (9.0, -9.0, 40.0, -40.0, 710.0, -710.0, 800.0)


@dataclass(frozen=True)
class Case:
    point: tuple[float, ...]
    value: float
    tolerance: float


def cases(function: Function, samples: Mapping[str, tuple[float, ...]]) -> list[Case]:
    return list(islice(_cases(function, samples), CASES))


def _cases(function: Function, samples: Mapping[str, tuple[float, ...]]) -> Iterator[Case]:
    stable = stabilise(function.expr)
    for point in dict.fromkeys(_points(function, samples)):
        found = value_and_error(stable, dict(zip(function.args, point, strict=True)))
        # A point at which rounding alone takes half the digits would test little.
        if found and found[1] <= 1e-9 * abs(found[0]) + 1e-300:
            value, error = map(float, found)
            yield Case(point, value, float(f"{RELATIVE * abs(value) + 8 * error + 1e-307:.1e}"))


def _points(function: Function, samples: Mapping[str, tuple[float, ...]]) -> Iterator[tuple[float, ...]]:
    """The first argument goes through both tails, unless it has samples. The others are drawn."""
    draw = random.Random(0).random  # the one method whose sequence Python promises to keep
    leading = [*_MODERATE[:3], *_TAILS, *_MODERATE[3:]]
    for i in range(4 * len(leading)):
        pools = [samples.get(arg.name, _MODERATE[: 7 if i < len(leading) else None]) for arg in function.args]
        point = [pool[int(draw() * len(pool))] for pool in pools]
        if point and function.args[0].name not in samples:
            point[0] = leading[i % len(leading)]
        yield tuple(point)
