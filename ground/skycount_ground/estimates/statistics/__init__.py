"""The estimators, as pure functions that need no database."""
