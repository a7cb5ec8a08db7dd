"""A survey's estimate, as it is computed, finalised and published."""
