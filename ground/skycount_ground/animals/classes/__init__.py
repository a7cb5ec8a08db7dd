"""Each animal's age, sex or state: as a person gave it, or as learning proposes it."""
