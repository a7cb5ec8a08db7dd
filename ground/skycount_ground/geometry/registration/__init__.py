"""Finding the pixels at which two frames show the same ground."""
