"""What a fit is given: the runs, the settings, and the region that the runs speak for."""
