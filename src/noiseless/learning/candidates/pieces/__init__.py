"""Which runs share a smooth piece of the response, and where the pieces meet."""
