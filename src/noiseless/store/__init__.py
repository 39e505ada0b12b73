"""What users keep: model files and run journals, with their schemas and migrations."""
