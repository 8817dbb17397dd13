"""Choosing the number of segments, and judging whether they can be believed."""
