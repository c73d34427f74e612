"""Rewrite an expression so that floating point keeps its tails, however the user spelled it."""

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from derive.special import H, logH, sigmoid, softplus


def stabilise(expr: sp.Expr) -> sp.Expr:
    """An equal expression in H, sigmoid, softplus and their kin. It is also stable once differentiated."""
    expr = expr.replace(sp.erfc, lambda z: 2 * H(sp.sqrt(2) * z))
    return sp.bottom_up(expr, _rewrite)


def _rewrite(e: sp.Basic) -> sp.Basic:
    if isinstance(e, sp.log):
        return _logarithm(e.args[0])
    if e.is_Pow and e.exp.is_negative and (shifted := _one_plus_exp(e.base)):
        scale, z = shifted
        return (sigmoid(-z) / scale) ** -e.exp
    if e.is_Add:
        return _complements(e)
    return e


def _one_plus_exp(e: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """(c, z) if e = c (1 + exp(z)) for a positive number c."""
    c, rest = e.as_coeff_Add()
    k, power = rest.as_coeff_Mul()
    if isinstance(power, sp.exp) and c.is_positive and k.is_positive:
        return c, power.exp + sp.log(k / c)
    return None


def _logarithm(arg: sp.Expr) -> sp.Expr:
    if shifted := _one_plus_exp(arg):
        return sp.log(shifted[0]) + softplus(shifted[1])
    if isinstance(arg, sigmoid):
        return -softplus(-arg.args[0])
    if isinstance(arg, H):
        return logH(arg.args[0])
    if isinstance(arg, sp.cosh):
        return arg.args[0] + softplus(-2 * arg.args[0]) - sp.log(2)
    if arg.is_Add and arg.as_coeff_Add()[0] == 1:
        return log1p(arg - 1)
    return sp.log(arg)


def _complements(e: sp.Add) -> sp.Expr:
    """c − c F(z), for the F whose complement has a stable form."""
    c, rest = e.as_coeff_Add()
    k, f = rest.as_coeff_Mul()
    if c != -k:
        return e
    if isinstance(f, sigmoid | H):
        return c * f.func(-f.args[0])
    return -c * expm1(f.exp) if isinstance(f, sp.exp) else e
