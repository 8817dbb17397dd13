"""Whom to offer a product: each customer's chance of buying it in the coming period."""
