"""The parity machine's averages as series whose terms factorise over the branches.

Its mean label is the product of the units' means m, so M′ = M m′/m. With Y = (B M_est)² and
Q = b M_true/(B M_est), each integrand is then c(x_1) × (R(Y) + S(Y) (Q − 1)), with R and S rational.
Every power of Y, with or without Q, is a product of one-dimensional averages. Q is 1 when the student knows
the noise, so S, which is the more singular at Y = 1, never has to cancel against R.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from derive.online import posterior as post
from derive.online.posterior import ESTIMATED, TRUE

n = sp.Symbol("n", positive=True)
true_slope, estimated_slope = sp.symbols("s_true s_est", positive=True)  # m′/m of the first branch


@dataclass(frozen=True)
class Series:
    """Σ_{n ≥ 1} ⟨factor × Yⁿ × (matched + mismatched × (Q − 1))⟩."""

    factor: sp.Expr
    matched: sp.Expr
    mismatched: sp.Expr


@cache
def parity_series() -> dict[sp.Symbol, Series]:
    root, ratio = sp.symbols("root ratio", positive=True, cls=sp.Dummy)
    believed, true = root / ESTIMATED.fidelity, ratio * root / TRUE.fidelity
    product = {
        post.M_est: believed,
        post.M_true: true,
        post.M_est_slope: estimated_slope * believed,
        post.M_true_slope: true_slope * true,
    }
    found = {}
    for g, integrand in post.label_sums().items():
        factor, rest = sp.factor(integrand.subs(product)).as_independent(root, ratio, as_Add=False)
        number, factor = factor.as_coeff_Mul()
        parts = (number * rest.subs(ratio, 1), number * rest.diff(ratio))
        found[g] = Series(factor, *(_coefficient(part, root) for part in parts))
    return found


def _coefficient(rational: sp.Expr, root: sp.Symbol) -> sp.Expr:
    """The coefficient of Yⁿ, n ≥ 1, in a function of Y = root² whose only pole is at Y = 1."""
    gap = sp.Dummy()
    laurent = sp.expand(sp.cancel(rational).subs(root, sp.sqrt(1 - gap)))
    terms = (term.as_coeff_exponent(gap) for term in sp.Add.make_args(laurent))
    return sp.expand(sp.Add(*(c * sp.expand_func(sp.binomial(n - p - 1, -p - 1)) for c, p in terms if p < 0)))
