"""Counts and marks that people already have. Each is shown first, can be repeated, and can be undone."""
