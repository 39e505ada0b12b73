"""Tables of runs in, tables of predictions out, and the model file."""
