"""Flows, phases and simulation of online learning."""
