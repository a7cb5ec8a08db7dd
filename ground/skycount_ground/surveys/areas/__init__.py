"""The area that a survey asks about: its strata, and the lines planned over it."""
