"""The command line: thin commands, and all printing."""
