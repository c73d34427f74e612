"""The mean-field equations, stated once in terms of averages over examples."""

import sympy as sp

from derive.cavity.local import linear_root
from derive.symbols import R, alpha, gamma, lam, q, u, v

d = sp.Symbol("d", real=True)  # x − t
Q = sp.Symbol("Q", positive=True)  # q − R², which is the unknown, because it can be 1e-16

# The averages. With a gap the first two hold delta functions: the extra terms of Eqs. 27 and 28.
susceptibility = sp.Symbol("chi", real=True)  # <1 − ∂x/∂t>
drive = sp.Symbol("m", real=True)  # <∂x/∂s>
shift = sp.Symbol("D", positive=True)  # <(x − t)²>
fluctuation = sp.Symbol("A", nonnegative=True)  # <(1 − ∂x/∂t)²>
train_loss = sp.Symbol("L_t", real=True)  # <ℓ(x)>
test_loss = sp.Symbol("L_g", real=True)  # <ℓ(t)>

EQUATIONS = (
    sp.Eq(1 - gamma * lam, alpha * susceptibility),  # Eq. 14
    sp.Eq(R, alpha * drive),  # Eq. 17
    sp.Eq(q - R**2, alpha * shift),  # Eq. 18
)
AT_AVERAGE = alpha * fluctuation  # stable when below 1 (Eq. 22)
ENERGY = alpha * train_loss + lam * q / 2  # per weight
# The same at a solution, and stationary there in γ, R and q: a rough solution gives it to twice the digits.
STATIONARY_ENERGY = ENERGY - (EQUATIONS[2].lhs - EQUATIONS[2].rhs) / (2 * gamma)


def rms_error(mean_loss: sp.Expr) -> sp.Expr:
    """ε_t or ε_g, for a loss that is half the squared error of the output."""
    return sp.sqrt(2 * mean_loss)


def fields(noise: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """(s, t) in terms of the standard normals u and v, by Cholesky's factor of their covariance."""
    variance_s, covariance, variance_t = 1 + noise**2, R, R**2 + Q
    along = covariance / sp.sqrt(variance_s)
    across = Q + sp.factor(variance_t - Q - along**2)  # factored, so that nothing cancels
    return sp.sqrt(variance_s) * u, along * u + sp.sqrt(across) * v


def stein_form(noise: sp.Expr, given: bool = False) -> dict[sp.Symbol, sp.Expr]:
    """What to average for `susceptibility`, `drive` and `shift`, in d, u and v and with no derivatives.

    Stein's lemma says <z d> = <∂d/∂z> for z = u and v. It holds across gaps, kinks and label jumps.
    With `given`, the drive keeps the susceptibility as a symbol.
    """
    teacher, student = fields(noise)
    # <∂d/∂t> = −susceptibility and <∂d/∂s> = drive, by the chain rule.
    lemma = {z: drive * teacher.diff(z) - susceptibility * student.diff(z) - z * d for z in (u, v)}
    chi = susceptibility if given else linear_root(lemma[v], susceptibility)
    return {susceptibility: chi, drive: linear_root(lemma[u], drive).subs(susceptibility, chi), shift: d**2}
