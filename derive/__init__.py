"""Exact mathematics in SymPy: expressions, models, Gaussian calculus and both theories."""
