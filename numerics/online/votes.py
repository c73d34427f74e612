"""The vote of independent hidden units, counted one unit at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Chances:
    """How to reckon with chances: as they are, or in logarithms, which is slower but cannot underflow."""

    plus: np.ufunc
    times: np.ufunc
    never: float
    always: float


PLAIN = Chances(np.add, np.multiply, 0.0, 1.0)
LOGS = Chances(np.logaddexp, np.add, -np.inf, 0.0)


def tallies(ayes: np.ndarray, noes: np.ndarray, most: int, chances: Chances) -> Iterator[np.ndarray]:
    """The chance that 0, 1, …, `most` units vote no, among none of the units, the first, the first two, …

    The units lie along the first axis of `ayes` and `noes`.
    """
    tally = np.full((most + 1, *ayes.shape[1:]), chances.never)
    tally[0] = chances.always
    yield tally
    for counted, (aye, no) in enumerate(zip(ayes, noes, strict=True), 1):
        reach = min(counted, most)
        moved = chances.times(tally[:reach], no)
        tally = chances.times(tally, aye)
        chances.plus(tally[1 : reach + 1], moved, out=tally[1 : reach + 1])
        yield tally


def won_and_tied(
    ayes: np.ndarray, noes: np.ndarray, chances: Chances = PLAIN
) -> tuple[np.ndarray, np.ndarray]:
    """The chances that an even number of units has a majority of ayes, and that it is tied."""
    for tally in tallies(ayes, noes, len(ayes) // 2, chances):  # noqa: B007 (only the last is wanted)
        pass
    return chances.plus.reduce(tally[:-1], axis=0), tally[-1]
