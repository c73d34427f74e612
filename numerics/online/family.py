"""Online models, as `numerics.families` describes them."""

from numerics.online.boundaries import phases, trace
from numerics.online.solving import solve, solve_many

__all__ = ["phases", "solve", "solve_many", "trace"]
