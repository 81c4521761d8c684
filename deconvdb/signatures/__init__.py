"""What methods derive from a reference: summaries, markers, signatures, batch correction."""
