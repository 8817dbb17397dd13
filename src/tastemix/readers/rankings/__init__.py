"""The layouts of rankings."""
