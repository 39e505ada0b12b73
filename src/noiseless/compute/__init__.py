"""Double-double arithmetic, fused kernel loops and factorisations: all that knows Numba."""
