"""Which inputs explain what was measured. `calibrate.py` has the steps, in order."""
