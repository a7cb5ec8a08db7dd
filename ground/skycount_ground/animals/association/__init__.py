"""Deciding which sightings show one animal."""
