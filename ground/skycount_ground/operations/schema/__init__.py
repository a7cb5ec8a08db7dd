"""The database's tables and migrations."""
