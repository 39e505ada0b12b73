"""Learning a sparse Legendre series."""
