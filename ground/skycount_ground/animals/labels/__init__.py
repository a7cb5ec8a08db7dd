"""Imports of what a person or another model found in a survey's pictures."""
