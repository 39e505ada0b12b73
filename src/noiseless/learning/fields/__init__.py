"""Curves and fields: many outputs for each run, or a row for each run and time."""
