"""The goal of a calibration."""
