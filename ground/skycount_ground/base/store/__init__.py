"""The database, the pictures, and the ids that name what is in them."""
