"""Operators' verdicts, appended and never overwritten."""
