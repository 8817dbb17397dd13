"""The layouts of purchases."""
