"""Counts, and what they rest on."""
