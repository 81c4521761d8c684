"""The stored tables of format 1 and their column types. `schema/views.sql` builds the views from them."""

FORMAT = 1

_RUN = (
    "run_id VARCHAR, status VARCHAR, message VARCHAR, notes VARCHAR, seconds DOUBLE, seed BIGINT, output VARCHAR,"
    " matching VARCHAR, calibrated BOOLEAN, basis VARCHAR, samples INTEGER, samples_estimated INTEGER,"
    " mixtures_id VARCHAR, inputs VARCHAR, versions VARCHAR, finished_at TIMESTAMP"
)
_METRIC = "basis VARCHAR, metric VARCHAR, value DOUBLE"

_DECLARED = {
    "revisions": (
        "experiment VARCHAR, revision INTEGER, digest VARCHAR, created_at TIMESTAMP, description VARCHAR, spec VARCHAR"
    ),
    "members": (
        "experiment VARCHAR, revision INTEGER, run_id VARCHAR, scenario VARCHAR, variant VARCHAR, replicate INTEGER,"
        " method VARCHAR, label VARCHAR, reference_free BOOLEAN, variation VARCHAR, baseline VARCHAR, grid VARCHAR,"
        " tags VARCHAR, published VARCHAR, settings VARCHAR, params VARCHAR"
    ),
    "upstream": "experiment VARCHAR, revision INTEGER, run_id VARCHAR",
    "runs": _RUN,
    "failures": _RUN,
    "estimates": (
        "run_id VARCHAR, sample VARCHAR, cell_type VARCHAR, estimate DOUBLE, truth_cell DOUBLE, truth_rna DOUBLE,"
        " lower DOUBLE, upper DOUBLE, raw DOUBLE"
    ),
    "scores": (
        "run_id VARCHAR, basis VARCHAR, ranked BOOLEAN, rmsd DOUBLE, ranked_rmsd DOUBLE, mad DOUBLE, pearson DOUBLE,"
        " mean_type_r DOUBLE, null_rmsd DOUBLE, null_mad DOUBLE, null_pearson DOUBLE, scored DOUBLE"
    ),
    "metrics": f"run_id VARCHAR, level VARCHAR, cell_type VARCHAR, {_METRIC}",
    "sample_metrics": f"run_id VARCHAR, sample VARCHAR, {_METRIC}",
    "signature_genes": "run_id VARCHAR, gene VARCHAR, cell_type VARCHAR, rank INTEGER, value DOUBLE",
    "signature_levels": "run_id VARCHAR, gene VARCHAR, cell_type VARCHAR, value DOUBLE",
    "diagnostics": "run_id VARCHAR, sample VARCHAR, cell_type VARCHAR, name VARCHAR, value DOUBLE, text VARCHAR",
    "expression": "run_id VARCHAR, gene VARCHAR, cell_type VARCHAR, sample VARCHAR, value DOUBLE, flag VARCHAR",
    "outlier_genes": "run_id VARCHAR, sample VARCHAR, gene VARCHAR, residual DOUBLE",
}

TABLES: dict[str, dict[str, str]] = {
    table: {column.split()[0]: column.split()[1] for column in columns.split(",")}
    for table, columns in _DECLARED.items()
}
"""Table name -> column name -> DuckDB type."""

MEMBERSHIP = ("revisions", "members", "upstream")
"""The tables that name experiments. They never share a batch with results, which hold only `run_id`.

`upstream` lists the runs that an experiment needs but does not show, such as the parts of a consensus.
"""
