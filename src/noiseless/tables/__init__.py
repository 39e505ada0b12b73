"""Tables of runs in, and tables of predictions out."""
