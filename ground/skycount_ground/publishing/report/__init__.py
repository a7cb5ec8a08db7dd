"""A survey's report: one page that needs nothing else."""
