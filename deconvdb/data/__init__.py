"""Expression data in memory, and the readers that produce it."""
