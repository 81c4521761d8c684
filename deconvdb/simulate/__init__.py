"""Mixtures of known composition, made from cells."""
