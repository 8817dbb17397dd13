"""Whom to offer what: lists for a person or a cart, audiences for a product, segments' value."""
