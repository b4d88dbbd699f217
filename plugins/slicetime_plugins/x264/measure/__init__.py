"""Figures from a run."""
