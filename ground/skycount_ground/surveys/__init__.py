"""What was flown: surveys, their areas, flights and frames."""
