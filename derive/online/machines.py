"""The tree machines of Eq. 1, and what follows from their Boolean functions alone."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from math import comb

import sympy as sp

from derive import symbols as sym


def output(machine: str, branches: int, against: int) -> int:
    """Eq. 1: the machine's label when this many of its hidden units are −1."""
    if machine == "committee":
        return 1 if 2 * against < branches else -1
    return -1 if against % 2 else 1


@cache
def spectrum(machine: str, branches: int) -> dict[int, sp.Rational]:
    """The label is Σ_k spectrum[k] × (the sum of all products of k hidden units).

    Each coefficient is the mean, over all hidden states, of the label times one such product.
    """
    if machine != "committee":  # Eq. 1 is already one such product
        return {branches: sp.S.One}
    z = sp.Dummy()
    labels = [output(machine, branches, against) for against in range(branches + 1)]
    found = {}
    for k in range(branches + 1):
        states = (sp.Poly(1 - z) ** k * sp.Poly(1 + z) ** (branches - k)).all_coeffs()[::-1]
        found[k] = sp.Rational(
            sum(label * int(n) for label, n in zip(labels, states, strict=True)), 2**branches
        )
    return {k: coefficient for k, coefficient in found.items() if coefficient}


def mean_label(machine: str, means: Sequence[sp.Expr]) -> sp.Expr:
    """M, for independent hidden units with these means."""
    terms = spectrum(machine, len(means)).items()
    return sp.Add(*(c * sp.Mul(*units) for k, c in terms for units in combinations(means, k)))


def power_spectrum(machine: str, branches: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """The share of the label's variance that products of k units carry. K is a symbol only for parity."""
    if not sp.S(branches).is_Integer:
        return {branches: sp.S.One}
    count = int(branches)
    return {k: comb(count, k) * c**2 for k, c in spectrum(machine, count).items()}


def agreement(machine: str, branches: sp.Expr, correlation: sp.Expr) -> sp.Expr:
    """The mean product of two machines' labels, if each pair of their hidden units has this correlation."""
    if machine != "committee" or sp.S(branches).is_Integer:
        return sp.Add(*(share * correlation**k for k, share in power_spectrum(machine, branches).items()))
    j, half = sp.Symbol("j", integer=True, nonnegative=True), (branches - 1) / 2
    coefficient = pivotal(machine, branches) * sp.binomial(half, j) / sp.binomial(2 * half, 2 * j)
    return sp.Sum(
        sp.binomial(branches, 2 * j + 1) * coefficient**2 * correlation ** (2 * j + 1), (j, 0, half)
    )


def pivotal(machine: str, branches: sp.Expr = sym.K) -> sp.Expr:
    """p: the chance that one hidden unit decides the label, when the others are random."""
    if machine != "committee":
        return sp.S.One
    return sp.binomial(branches - 1, sp.S(branches - 1) / 2) / sp.S(2) ** (branches - 1)
