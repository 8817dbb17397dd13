"""What the workers do. Each function takes recipes, calls the library and returns plain values."""
