"""How likely each animal is to be real, and what a survey's verdicts teach about that."""
