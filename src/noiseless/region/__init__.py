"""Where the runs lie, how far they reach, and where they fail."""
