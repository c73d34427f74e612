"""The average over a standard normal variable, as a SymPy object."""

import sympy as sp


class Gauss(sp.Expr):
    """Gauss(f, z) = ∫ Dz f, in which z is bound."""

    is_commutative = True

    def __new__(cls, body: sp.Expr, z: sp.Symbol) -> "Gauss":
        return super().__new__(cls, sp.S(body), z)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return self.args[0].free_symbols - {self.args[1]}
