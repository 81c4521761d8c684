"""Which method to trust with a reference, and how far."""
