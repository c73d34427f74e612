"""The printed equations of Secs. III and IV, against those derived from the energy."""

import sympy as sp

from checks import Claim, Exact
from checks.papers.cavity.shared import source, steps, theory
from derive.cavity import local, meanfield, responses
from derive.cavity.local import x_high, x_low
from derive.symbols import R, T, gamma, label, s, t, x

DERIVED = "derived from the energy change"


def f(z: sp.Expr, order: int = 0) -> sp.Expr:
    """The paper's activation and its derivatives."""
    return (1 / (1 + sp.exp(-x))).diff(x, order).subs(x, z)


_RESPONSE = 1 / (1 + gamma * (f(x, 1) ** 2 - (label - f(x)) * f(x, 2)))
_VARIANCE = meanfield.Q + R**2 * T**2 / (1 + T**2)  # q − R²/(1 + T²)
_AT = sp.Symbol("A", real=True)


def _across(average: sp.Symbol) -> sp.Expr:
    return responses.gap_integrands(theory().loss, theory().label_slope)[average]


def _area_between() -> sp.Expr:
    """∫(t(x) − t_g)dx across a gap. Maxwell's condition says that the edges' costs differ by 0."""
    cost = local.maxwell_condition(local.ell(x))[2]
    area = sp.integrate(sp.expand(local.cavity_field(local.ell(x)) - t), (x, x_low, x_high))
    return sp.simplify(area - gamma * (cost.rhs - cost.lhs))


def _gap_response() -> str:
    """Examples within h below t_g, a share G h of them, leap the gap when t moves by h."""
    h, density, width = sp.symbols("h G width", positive=True)
    leap = _across(meanfield.susceptibility).subs(x_high, x_low + width)
    return "infinite" if sp.limit(density * h * (leap / h) ** 2, h, 0) == sp.oo else "finite"


CLAIMS = [
    Claim(
        "cavity.eq8",
        "The cavity field that leads to the activation x",
        x - gamma * (label - f(x)) * f(x, 1),
        Exact(DERIVED, lambda: theory().t),
        source("Eq. 8"),
        quantity=t,
        steps=steps("activation", "loss", "energy change", "cavity field"),
    ),
    Claim(
        "cavity.eq13",
        "The response ∂x/∂t",
        _RESPONSE,
        Exact(DERIVED, lambda: theory().response),
        source("under Eq. 13"),
        steps=steps("cavity field", "response to t"),
    ),
    Claim(
        "cavity.eq17",
        "What the equation for R averages",
        gamma * f(s, 1) * f(x, 1) * _RESPONSE,
        Exact(DERIVED, lambda: theory().integrands["drive"]),
        source("Eq. 17"),
        steps=steps("cavity field", "response to s", "overlap"),
    ),
    Claim(
        "cavity.eq18",
        "What the equation for q averages",
        gamma**2 * (label - f(x)) ** 2 * f(x, 1) ** 2,
        Exact(DERIVED, lambda: theory().integrands["shift"]),
        source("Eq. 18"),
        steps=steps("cavity field", "weight norm"),
    ),
    Claim(
        "cavity.eq21",
        "The weights' change Δ_J, where A is the AT average",
        (x - t) ** 2 / (1 - _AT),
        Exact("solved from its self-consistency", lambda: responses.weight_change(_AT)),
        source("Eq. 21"),
        steps=steps("AT condition", "weight change"),
    ),
    Claim(
        "cavity.eq25",
        "Equal energies are equal areas: the net area less γ times the energy difference",
        0,
        Exact("integrated for any loss", _area_between),
        source("Eq. 25"),
        steps=steps("energy change", "gap edges", "Maxwell condition"),
    ),
    Claim(
        "cavity.eq27",
        "A gap's term in the equation for γ, per G(t_g)",
        -(x_high - x_low),
        Exact(DERIVED, lambda: _across(meanfield.susceptibility)),
        source("Eq. 27"),
        steps=steps("gap edges", "susceptibility"),
    ),
    Claim(
        "cavity.eq28",
        "A gap's term in the equation for R, per G(t_g)",
        gamma * f(s, 1) * (f(x_high) - f(x_low)),
        Exact("derived from the motion of t_g", lambda: _across(meanfield.drive)),
        source("Eq. 28"),
        steps=steps("gap edges", "Maxwell condition", "overlap"),
    ),
    Claim(
        "cavity.eq29",
        "The density G(t) at a given s, with Q = q − R²",
        sp.exp(-((t - R * s / (1 + T**2)) ** 2) / (2 * _VARIANCE)) / sp.sqrt(2 * sp.pi * _VARIANCE),
        Exact(
            "from the covariance of s and t", lambda: responses.field_density(*responses.conditional_field(T))
        ),
        source("Eq. 29"),
        steps=steps("fields", "density of t"),
    ),
    Claim(
        "cavity.gap_is_unstable",
        "With a gap the AT average is infinite, so a gapped solution is unstable",
        "infinite",
        Exact("the limit of the mean squared response to a small change of t", _gap_response),
        source("Sec. IV"),
        steps=steps("gap edges", "AT condition"),
    ),
]
