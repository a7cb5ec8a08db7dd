"""The random sample of animals and windows that a person checks, and the answers."""
