"""Elevations, which turn heights above take-off into heights above the ground."""
