"""Running the station for many aircraft: workers, and events shared through Redis."""
