"""The journal, which keeps every run of a campaign."""
