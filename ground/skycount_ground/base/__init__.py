"""What every wing stands on: the store, accounts, settings, errors, events, and what all routes share."""
