"""Methods that are not ours: a Python file, any program, or estimates computed elsewhere."""
