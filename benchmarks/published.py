"""Our figures beside the published ones, from the catalogue that `make reproduce` filled."""

import deconvdb
from deconvdb.catalog.queries import find_query

METRICS = {"pearson": "pooled r", "mean_type_r": "mean r by type", "rmsd": "RMSD", "mad": "MAD"}
SMALL_TO_LARGE = "replace(replace(scenario || variant, 'small', '1'), 'medium', '2')"


def rounded(value: float | None) -> str:
    if value is None:
        return "not run"
    return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.5f}"


def measure() -> list[dict]:
    found = (
        deconvdb.connect()
        .sql(find_query("published").sql)
        .filter("experiment LIKE 'xu_%' OR experiment LIKE 'alonso_%'")
        .order(f"experiment, {SMALL_TO_LARGE}, label")
        .pl()
    )
    if found.is_empty():
        raise SystemExit("The catalogue has no published figures: run `make reproduce` first.")
    return [
        {
            "spec": row["experiment"],
            "scenario": ", ".join(filter(None, [row["scenario"], row["variant"].removeprefix("variation=")])),
            "method": row["label"],
            "metric": METRICS[row["metric"]],
            "published": f"{row['published']:.5f}".rstrip("0"),
            "ours": rounded(row["ours"]),
            "range": f"{rounded(row['lowest'])} to {rounded(row['highest'])}" if row["runs"] > 1 else "",
            "data": "stand-in" if row["stand_in"] else "",
        }
        for row in found.iter_rows(named=True)
    ]
