"""The station's end of the link to the aircraft."""
