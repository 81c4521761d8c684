"""Specs: loading, validation, and expansion into a plan of runs."""
