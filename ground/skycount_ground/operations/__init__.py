"""Running the station: its schema, tasks, workers and backups, and the wiring of its routes and servers."""
