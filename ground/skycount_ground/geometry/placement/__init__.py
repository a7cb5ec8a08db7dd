"""Placing a survey's frames on the ground, from their tags and their ties."""
