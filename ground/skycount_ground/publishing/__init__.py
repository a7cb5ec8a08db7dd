"""What leaves the station: the report, exports and webhooks."""
