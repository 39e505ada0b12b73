"""Learning a kernel: its families, their likelihood, and the search among them."""
