"""From the pictures of windows to sightings."""
