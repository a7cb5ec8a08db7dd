"""Signed messages to other systems about new animals."""
