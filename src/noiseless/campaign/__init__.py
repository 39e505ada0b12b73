"""Running a simulation until its surrogate is good enough, without losing a run."""
