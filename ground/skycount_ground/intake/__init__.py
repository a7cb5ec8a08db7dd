"""How frames come in: the aircraft's stream, and uploads."""
