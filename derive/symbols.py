"""The symbols of both theories. A name means one symbol everywhere."""

import sympy as sp

# Cavity theory: activation, cavity field, teacher's noisy field, and the label made from it.
x, t, s, label = sp.symbols("x t s label", real=True)
u, v = sp.symbols("u v", real=True)  # independent standard normals
alpha, gamma, q = sp.symbols("alpha gamma q", positive=True)
lam, T = sp.symbols("lam T", nonnegative=True)
R = sp.Symbol("R", real=True)

# Online learning: overlap, length, branches, true and estimated noise.
rho, J = sp.symbols("rho J", positive=True)
K = sp.Symbol("K", positive=True, integer=True)
flip, flip_est = sp.symbols("flip flip_est", nonnegative=True)
omega, omega_est = sp.symbols("omega omega_est", positive=True)

_TAKEN = {"t", "u", "v", "gamma", "q", "Q", "R", "f", "sigma", "d", "γ", "σ"}


def own_symbol(name: str) -> sp.Symbol:
    """The symbol of a model's own parameter, kept apart in print from a theory symbol of the same name."""
    return sp.Symbol(f"{name}_param" if name in _TAKEN else name, real=True)
