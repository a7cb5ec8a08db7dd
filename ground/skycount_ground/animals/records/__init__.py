"""Animals, their sightings and their crops."""
