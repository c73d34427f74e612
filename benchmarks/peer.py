"""mvilucchio/linear-regression, if it is on the path, at its own default tolerance of 1e-6."""

from collections.abc import Callable
from importlib import import_module


def solver(loss: str, alpha: float, lam: float) -> Callable[[], tuple[float, ...]] | None:
    """A function that returns (R, q, γ) for "Logistic" or "Hinge" with clean labels."""
    home = "linear_regression.fixed_point_equations"
    try:
        find = import_module(f"{home}.fpeqs").fixed_point_finder
        prior = import_module(f"{home}.regularisation.L2_reg").f_L2_reg
        channel = getattr(
            import_module(f"{home}.classification.{loss}_loss"), f"f_hat_{loss}_no_noise_classif"
        )
    except ImportError:
        return None
    return lambda: find(prior, channel, (0.6, 0.9, 1.0), {"reg_param": lam}, {"alpha": alpha})
