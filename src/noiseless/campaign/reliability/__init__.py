"""The goal of a failure probability."""
