"""Rewrite an expression so that floating point keeps its tails, however the user spelled it."""

from derive.stable.rewriting import for_evaluation, stabilise

__all__ = ["for_evaluation", "stabilise"]
