"""What a map of a survey shows, in an answer whose size does not grow with the survey."""
