"""The values that runs are made of: inputs of each kind, their codes, gradients and fields."""
