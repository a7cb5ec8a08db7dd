"""Neighbouring frames that registration could not join, and what operators say of them."""
