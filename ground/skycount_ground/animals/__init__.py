"""From sightings to animals: which are one, which count, and where they are."""
