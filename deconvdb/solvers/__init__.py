"""Batched numerics on bare arrays."""
