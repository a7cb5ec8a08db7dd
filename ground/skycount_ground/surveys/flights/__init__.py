"""Flights, and what their aircraft last reported."""
