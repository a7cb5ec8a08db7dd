"""Survey design: height, lines, time and expected precision."""
