from hypothesis import settings

# Seeded and without deadlines: the first example may wait for compilation.
settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("repeatable")
