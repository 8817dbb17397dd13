"""From a history to a list: scores for every item, the best of them, and why."""
