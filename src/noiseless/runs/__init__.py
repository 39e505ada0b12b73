"""What a fit is given: a table of runs, and the settings to fit it under."""
