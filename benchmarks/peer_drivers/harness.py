"""What the drivers share. A driver runs in its peer's environment, as `python run_<peer>.py METHOD FOLDER`.

FOLDER holds `bulk.tsv` and `reference.tsv`, both genes x columns, and `labels.txt` with the cell type of each
reference column. The driver adds `shares.tsv` and `seconds.txt`.
"""

import sys
from pathlib import Path

import pandas as pd
from clock import fastest


def serve(**methods):
    """Time one of `methods`. Each prepares its input, untimed, and returns a call that gives samples x types."""
    method, folder = sys.argv[1], Path(sys.argv[2])
    bulk, reference = (pd.read_csv(folder / name, sep="\t", index_col=0) for name in ("bulk.tsv", "reference.tsv"))
    reference.columns = (folder / "labels.txt").read_text().splitlines()
    seconds, shares = fastest(methods[method](bulk, reference))
    shares.to_csv(folder / "shares.tsv", sep="\t", index_label="sample")
    (folder / "seconds.txt").write_text(str(seconds))
