"""Luo and Wong, "Cavity approach to noisy learning in nonlinear perceptrons" (Phys. Rev. E, 2001)."""
