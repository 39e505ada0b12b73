"""Making runs, on any kind of worker."""
