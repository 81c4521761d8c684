"""File formats and in-memory frames, brought to a `Table` or a `Matrix` with no thought of their meaning."""
