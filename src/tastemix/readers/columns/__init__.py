"""From columns to ids, people, tasks and attributes, for every kind of data."""
