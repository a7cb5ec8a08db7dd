"""Flights and orthomosaics over a patchwork of real labelled tiles, whose animals are therefore known."""
