"""From a basis and data to a function. Every solver returns an `Expansion`."""
