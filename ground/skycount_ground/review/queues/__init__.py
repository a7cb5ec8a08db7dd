"""Handing out what is to be reviewed, to one operator at a time, and how far operators agree."""
