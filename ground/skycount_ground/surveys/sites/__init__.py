"""Named places that are surveyed again and again, and the field record of each visit."""
