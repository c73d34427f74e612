"""Functions that need a class of their own, because SymPy's spellings of them lose the tails."""

from typing import Any

import sympy as sp


def phi(z: sp.Expr) -> sp.Expr:
    """The standard normal density."""
    return sp.exp(-(z**2) / 2) / sp.sqrt(2 * sp.pi)


class Special(sp.Function):
    """A real function of one variable, defined by `elementary` and evaluated stably by each back end."""

    nargs = 1
    tex = ""

    @classmethod
    def elementary(cls, z: sp.Expr) -> sp.Expr:
        raise NotImplementedError

    @classmethod
    def eval(cls, z: sp.Expr) -> sp.Expr | None:
        if z.is_zero or z in (sp.oo, -sp.oo):
            value = cls.elementary(z)
            return None if value is sp.nan else value
        return None

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        if not self.args[0].is_number:
            return None
        return self.elementary(self.args[0]).evalf(int(prec * 0.302) + 3, maxn=5000)

    def _eval_is_real(self) -> bool | None:
        return self.args[0].is_real or None

    def _eval_rewrite_as_tractable(self, z: sp.Expr, **_: Any) -> sp.Expr:
        return elementary(self).rewrite("tractable")

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        power = f"^{{{exp}}}" if exp else ""
        return rf"{self.tex}{power}\left({printer._print(self.args[0])}\right)"


class Positive(Special):
    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_real or None


class H(Positive):
    """The Gaussian upper tail, H(z) = erfc(z/√2)/2."""

    tex = "H"

    @classmethod
    def elementary(cls, z: sp.Expr) -> sp.Expr:
        return sp.erfc(z / sp.sqrt(2)) / 2

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -phi(self.args[0])


class sigmoid(Positive):
    """1/(1 + exp(−z))."""

    tex = r"\operatorname{sigmoid}"

    @classmethod
    def elementary(cls, z: sp.Expr) -> sp.Expr:
        return 1 / (1 + sp.exp(-z))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * sigmoid(-self.args[0])


class softplus(Positive):
    """log(1 + exp(z))."""

    tex = r"\operatorname{softplus}"

    @classmethod
    def elementary(cls, z: sp.Expr) -> sp.Expr:
        return sp.log(1 + sp.exp(z))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sigmoid(self.args[0])


class hazard(Positive):
    """φ(z)/H(z)."""

    tex = r"\operatorname{hazard}"

    @classmethod
    def elementary(cls, z: sp.Expr) -> sp.Expr:
        return phi(z) / H.elementary(z)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * (self - self.args[0])


class logH(Special):
    """log H(z)."""

    tex = r"\ln H"

    @classmethod
    def elementary(cls, z: sp.Expr) -> sp.Expr:
        return sp.log(H.elementary(z))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -hazard(self.args[0])


def elementary(expr: sp.Expr) -> sp.Expr:
    """Spell every special function out in exp, log and erfc, which SymPy can simplify and expand."""
    return expr.replace(lambda e: isinstance(e, Special), lambda e: e.elementary(e.args[0]))
