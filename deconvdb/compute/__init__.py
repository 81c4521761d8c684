"""One run from start to end: load, simulate, estimate, score, and lay out the rows to store."""
