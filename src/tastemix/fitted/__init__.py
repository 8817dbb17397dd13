"""A fitted model as plain values, and what can be worked out from it."""
