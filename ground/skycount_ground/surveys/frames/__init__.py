"""Frames, their windows and their pictures."""
