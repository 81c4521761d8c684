"""Published data sets by id: what they are, where they come from, and how their files are read."""
