"""The layouts of choices."""
