"""Sizes past which input is refused, before memory is spent on it. All are well above real use."""

SPEC_BYTES = 2_000_000
SPEC_DEPTH = 24
RUNS = 1_000_000
SAMPLES = 100_000
CELLS_PER_SAMPLE = 10_000_000
GENES = 2_000_000
CELL_TYPES = 1_000
MATRIX_VALUES = 1_000_000_000
