"""Running for the best design on average, with limited chances of failure."""
