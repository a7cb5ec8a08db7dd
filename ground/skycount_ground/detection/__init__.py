"""From pictures to sightings, and the models that find them."""
