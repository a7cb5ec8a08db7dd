"""Operators' merges and splits."""
