"""Where frames, sightings and the searched ground lie."""
