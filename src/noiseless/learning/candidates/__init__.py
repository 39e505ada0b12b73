"""The kinds of model that a fit tries."""
