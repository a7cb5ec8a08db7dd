"""A restorable copy of a station."""
