"""What an engineer asks of a model: the best design, the inputs behind a test, the risk."""
