"""Stills and videos sent over REST, to be counted on the station."""
