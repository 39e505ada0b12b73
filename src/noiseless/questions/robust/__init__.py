"""The best design on average, when some inputs vary by chance."""
