"""Where to run: designs before any run, the next batch after some, and how many more it takes."""
