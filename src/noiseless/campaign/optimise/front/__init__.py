"""Running for the front of two or three objectives."""
