"""The flow of a perceptron that learns with any modulation function, from Eqs. 4 and 5."""

from collections.abc import Callable

import sympy as sp

from derive.bounded import within
from derive.gaussian import Gauss
from derive.online import posterior as post
from derive.online.posterior import TRUE, F, a
from derive.special import H
from derive.symbols import J, K, label, omega, rho, x

deficit = sp.Symbol("deficit", positive=True)  # 1 − ρ, which keeps its digits when ρ does not
angle = sp.Symbol("angle", positive=True)  # arccos ρ
sharpness_per_overlap = sp.Symbol("a_over_rho", positive=True)


def _for_label(rate: sp.Expr, modulation: sp.Expr, sharpness: sp.Expr) -> sp.Expr:
    """A rate summed over the label. The chance of each is that of the hidden unit, corrupted."""
    chance = TRUE.corrupted(post.unit_chance().subs(a, label * sharpness))
    parts = {K: 1, F: modulation, post.P_true: chance, post.P_slope: chance.diff(x)}
    return post.over_labels(rate.xreplace(parts))


def integrands(modulation: sp.Expr) -> tuple[sp.Expr, ...]:
    """Those of dρ/dα and d ln J/dα."""
    return tuple(_for_label(rate, modulation, TRUE.sharpness) for rate in post.rates())


def averaged(modulation: sp.Expr, which: int, at: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """dρ/dα (0) or d ln J/dα (1) at the given parameters, in closed form if one is found soon."""
    spread = sp.Dummy(positive=True)  # √(1 − ω²ρ²), whose sign SymPy would not know
    overlap = sp.Dummy(positive=True)

    def closed() -> sp.Expr:
        form = Gauss(_for_label(post.rates()[which], modulation, a), x).doit()
        form = form.subs(a, overlap / spread).replace(
            lambda e: e.is_Pow and e.base.has(spread) and e.base.is_Add,
            lambda e: sp.factor(e.base).subs(overlap**2 + spread**2, 1) ** e.exp,
        )
        form = sp.expand(at(form.subs(overlap, omega * rho).rewrite(sp.acos)))
        gathered = sp.collect(form, [J, spread, *form.atoms(sp.acos)], _tidy)
        return gathered.subs(spread, at(sp.sqrt(1 - (omega * rho) ** 2)))

    found = within(3, closed, None)
    if found is None or found.has(Gauss, sp.Piecewise, H):
        return Gauss(at(integrands(modulation)[which]), x)
    return found


def _tidy(coefficient: sp.Expr) -> sp.Expr:
    product = post.positive_factors(sp.factor(coefficient))
    return product.subs(rho - 1, (rho**2 - 1) / (rho + 1))


def near_one(modulation: sp.Expr) -> sp.Expr:
    """The modulation with 1 − ρ and arccos ρ as symbols of their own, wherever they can be factored out."""

    def factored(total: sp.Expr) -> sp.Expr:
        if total.subs(rho, 1).expand() != 0:
            return total
        product = within(1, lambda: sp.factor(total), total)
        return product.xreplace({rho - 1: -deficit})

    modulation = modulation.xreplace({sp.acos(rho): angle})
    return modulation.replace(lambda e: e.is_Add and e.has(rho) and e.is_rational_function(rho), factored)


def pieces(modulation: sp.Expr) -> tuple[sp.Expr, ...]:
    """Integrands that stay finite from ρ = −1 to 1: the two terms of d artanh ρ/dα, then d ln J/dα.

    They are in x, ρ, 1 − ρ, arccos ρ, J and a/ρ, where a is the sharpness at the true noise.
    """
    overlap, length = post.rates()
    stretched = [
        sp.cancel(term / (1 - rho**2)) for term in (overlap.coeff(F, 1) * F, overlap.coeff(F, 2) * F**2)
    ]
    rates = [sp.factor(term).xreplace({rho - 1: -deficit}) for term in stretched] + [length]
    return tuple(_for_label(rate, near_one(modulation), sharpness_per_overlap * rho) for rate in rates)
