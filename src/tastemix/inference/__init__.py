"""Standard errors and intervals: the information matrix, and the delta method."""
