"""Expansions that are made of other expansions."""
