"""A programme's report, and its export for a statistician."""
