"""From data and options to an estimate: which model, how many segments, and what to say of it."""
