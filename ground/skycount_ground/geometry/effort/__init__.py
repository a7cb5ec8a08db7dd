"""The ground that was searched: frames, transects, coverage and gaps."""
