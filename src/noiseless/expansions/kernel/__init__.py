"""Sums of kernels: their linear system, its solution, and their variance."""
