"""Campaigns whose runs the user makes, and brings back."""
