"""A derived equation, as SymPy and as it is shown."""

from dataclasses import dataclass
from typing import Any

import sympy as sp

from derive import printing


@dataclass(frozen=True)
class Equation:
    """`expr` is a SymPy relation or expression, or a Tuple of them. `note` is a line of plain prose."""

    name: str
    expr: sp.Basic
    note: str = ""

    @classmethod
    def of(cls, name: str, lhs: Any, rhs: Any, note: str = "") -> "Equation":
        """lhs = rhs, as it stands: SymPy does not try to decide it."""
        return cls(name, sp.Eq(lhs, rhs, evaluate=False), note)

    @property
    def lhs(self) -> sp.Expr:
        return self.expr.lhs

    @property
    def rhs(self) -> sp.Expr:
        return self.expr.rhs

    @property
    def text(self) -> str:
        return printing.text(self.expr)

    @property
    def latex(self) -> str:
        return printing.latex(self.expr)

    def _sympy_(self) -> sp.Basic:
        return self.expr

    def __repr__(self) -> str:
        return f"{self.name}: {self.text}"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex}$"
