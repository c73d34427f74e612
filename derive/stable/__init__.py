"""Rewrite an expression so that floating point keeps its tails, however the user spelled it."""

from derive.stable.rewriting import stabilise

__all__ = ["stabilise"]
