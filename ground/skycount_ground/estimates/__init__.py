"""From a count to a population, a trend or a plan."""
