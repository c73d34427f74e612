"""Claims, their verdicts, and tools for testing formulas by property."""

from importlib import import_module
from typing import Any

# Loaded on first use, since pytest imports this package at every start for the plugin.
_HOMES = {
    "Claim": "checks.claims",
    "claim": "checks.claim_files",
    "Figure": "checks.forms",
    "Between": "checks.forms",
    "Exact": "checks.methods",
    "Precise": "checks.methods",
    "Estimate": "checks.methods",
    "Enclosed": "checks.methods",
    "Root": "checks.roots",
    "assert_holds": "checks.assertions",
    "assert_matches": "checks.assertions",
    "assert_derivative": "checks.assertions",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'checks' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
