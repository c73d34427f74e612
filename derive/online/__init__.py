"""Optimal online learning in tree machines, derived from the label's posterior."""
