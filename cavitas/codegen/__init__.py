"""Source code for formulas and solvers. Each language has a folder, with a printer and templates."""
