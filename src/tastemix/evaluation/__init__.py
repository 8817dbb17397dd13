"""Scoring a fit on data that it never saw, beside simple baselines."""
