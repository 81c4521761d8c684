"""What the runs of an assessment show: the method to use, and how far to trust it."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import duckdb
import numpy as np
import polars as pl

from deconvdb.api.deconvolve import DEFAULT_METHOD
from deconvdb.arrays import Floats, Mask
from deconvdb.assessment.design import CELLS_PER_SAMPLE, REAL, SHIFTED, SPARSE, UNSHIFTED, Design
from deconvdb.errors import UnsuitableError, listing

# Simulations lack much of what makes another study differ, to which the default method is the most robust. So
# another method is recommended only if its simulated error is below this multiple of the default's.
CLEAR_LEAD = 0.8

# Two types are confused if their sum's error is below the first multiple of either one's, and the error of the
# split between them is above the second multiple of their sum.
_CANCELLING = 0.75
_CONFUSED = 0.1
_Z95 = 1.645
_LOW_SHARE = 0.25
_FLATTEST_RESPONSE = 0.1


@dataclass(frozen=True, eq=False)
class Assessment:
    """Errors are in shares of 1, against the true shares of cells."""

    method: str
    """The method to use. The tables other than `methods` describe it."""
    methods: pl.DataFrame
    """`method, rmsd, mad, unshifted_rmsd, recommended`, best first."""
    cell_types: pl.DataFrame
    """`cell_type, mean_share, rmsd, bias, detection_limit`"""
    pairs: pl.DataFrame
    """`first, second, first_rmsd, second_rmsd, sum_rmsd`, for the types that cannot be told apart."""
    fit: pl.DataFrame
    """`scenario, samples, fit_r, worst_fit_r, unexplained`: medians over samples, and the 5th percentile of fit_r."""
    fits_worse: bool | None
    """Whether the typical real sample fits worse than 95% of the simulated ones. None without a bulk."""
    platform_shift: float
    """The standard deviation, in log2, of the gene-wise shift that was simulated."""
    notes: list[str]
    spec: dict[str, Any] = field(repr=False)

    def __repr__(self) -> str:
        return "\n".join([f"Use {self.method}.", str(self.methods), str(self.cell_types), *self.notes])


def findings(connection: duckdb.DuckDBPyConnection, design: Design, spec: dict[str, Any]) -> Assessment:
    """`connection` shows the experiment of `spec` alone."""
    scenario = SHIFTED if any(each["name"] == SHIFTED for each in design.scenarios) else UNSHIFTED
    methods, notes = _ranking(connection, scenario)
    errors = dict(methods.select("method", "rmsd").iter_rows())
    best = methods["method"][0]
    method = DEFAULT_METHOD if errors[best] >= CLEAR_LEAD * errors.get(DEFAULT_METHOD, np.inf) else best
    if method != best:
        notes.append(
            f"{best} was {1 - errors[best] / errors[method]:.0%} more accurate in simulation. That is too little "
            f"to prefer it to {method}, which holds up better across studies."
        )

    names, estimated, true = _shares(connection, method, scenario)
    _, sparse_estimated, sparse_true = _shares(connection, method, SPARSE)
    cell_types = pl.DataFrame(
        {
            "cell_type": names,
            "mean_share": true.mean(axis=1),
            "rmsd": _rms(estimated - true),
            "bias": (estimated - true).mean(axis=1),
            "detection_limit": list(map(detection_limit, sparse_estimated, sparse_true)) or [np.nan] * len(names),
        }
    ).fill_nan(None)
    pairs = confused_pairs(names, estimated, true)
    notes += [
        f"{first!r} and {second!r} cannot be told apart well. Their sum has an error of {error:.3f}: report that."
        for first, second, *_, error in pairs.iter_rows()
    ]
    fit = _fit(connection, method, scenario)
    worse, verdict = _compare_fits(fit, scenario)
    methods = methods.with_columns(recommended=pl.col("method") == method)
    notes = [*verdict, *design.notes, *notes]
    return Assessment(method, methods, cell_types, pairs, fit, worse, design.platform_shift, notes, spec)


def detection_limit(estimated: Floats, true: Floats) -> float:
    """The share of one type at which 95% of its estimates exceed 95% of those where it is absent. NaN if none does."""
    blank, low = true == 0, (true > 0) & (true <= _LOW_SHARE)
    if not blank.any() or len(np.unique(true[low])) < 3:
        return np.nan
    slope, intercept = np.polyfit(true[low], estimated[low], 1)
    if slope < _FLATTEST_RESPONSE:
        return np.nan
    faint: Mask = low & (true <= np.median(true[low]))
    residuals = (estimated - intercept - slope * true)[faint]
    limit = (np.quantile(estimated[blank], 0.95) + _Z95 * residuals.std() - intercept - residuals.mean()) / slope
    return max(limit, 1 / CELLS_PER_SAMPLE) if limit < 1 else np.nan


def confused_pairs(names: list[str], estimated: Floats, true: Floats) -> pl.DataFrame:
    """The pairs of types whose errors are large and cancel, from types x samples shares."""
    errors, rows = estimated - true, []
    own = _rms(errors)
    for first, second in combinations(range(len(names)), 2):
        together, split = _rms(errors[first] + errors[second]), _rms(errors[first] - errors[second]) / 2
        if (
            together < _CANCELLING * own[[first, second]].min()
            and split > _CONFUSED * true[[first, second]].sum(0).mean()
        ):
            rows.append((names[first], names[second], own[first], own[second], together))
    schema = {"first": str, "second": str, "first_rmsd": float, "second_rmsd": float, "sum_rmsd": float}
    return pl.DataFrame(rows, schema, orient="row").sort("first_rmsd", descending=True)


def _rms(values: Floats) -> Any:
    return np.sqrt((values**2).mean(axis=-1))


def _ranking(connection: duckdb.DuckDBPyConnection, scenario: str) -> tuple[pl.DataFrame, list[str]]:
    """The methods that gave shares in every run of the scenario, and on the real samples."""
    methods = connection.sql(
        """
        SELECT
            runs.method, sqrt(avg(ranked_rmsd ** 2) FILTER (scenario = $scenario)) AS rmsd,
            avg(mad) FILTER (scenario = $scenario) AS mad,
            sqrt(avg(ranked_rmsd ** 2) FILTER (scenario = $unshifted)) AS unshifted_rmsd,
            any_value(message) FILTER (status != 'ok' AND scenario IN ($scenario, $real)) AS problem
        FROM runs LEFT JOIN (FROM stored.scores WHERE ranked) USING (run_id)
        GROUP BY ALL ORDER BY rmsd, runs.method
        """,
        params={"scenario": scenario, "unshifted": UNSHIFTED, "real": REAL},
    ).pl()
    ranked = methods.filter(pl.col("problem").is_null() & pl.col("rmsd").is_not_null())
    others = methods.join(ranked, "method", "anti", maintain_order="left")
    if ranked.is_empty():
        reason = others["problem"][0] or "it returns no shares"
        raise UnsuitableError(f"No method could be assessed. {others['method'][0]}: {reason}")
    note = f"Not ranked: {listing(others['method'], most=20)}. `deconvdb query failures` says why."
    return ranked.drop("problem"), [note] if len(others) else []


def _shares(connection: duckdb.DuckDBPyConnection, method: str, scenario: str) -> tuple[list[str], Floats, Floats]:
    """The true types, with their estimated and true shares in all runs, types x samples."""
    rows = connection.sql(
        """
        SELECT cell_type, list(estimate ORDER BY run_id, sample), list(truth ORDER BY run_id, sample)
        FROM estimates WHERE method = ? AND scenario = ? AND estimate IS NOT NULL AND truth IS NOT NULL
        GROUP BY ALL ORDER BY ALL
        """,
        params=[method, scenario],
    ).fetchall()
    return [row[0] for row in rows], np.array([row[1] for row in rows]), np.array([row[2] for row in rows])


def _fit(connection: duckdb.DuckDBPyConnection, method: str, scenario: str) -> pl.DataFrame:
    return connection.sql(
        """
        SELECT
            scenario, count(*) FILTER (name = 'fit_r') AS samples, median(value) FILTER (name = 'fit_r') AS fit_r,
            quantile_cont(value, 0.05) FILTER (name = 'fit_r') AS worst_fit_r,
            median(value) FILTER (name = 'unexplained') AS unexplained
        FROM diagnostics WHERE method = ? AND scenario IN (?, ?, ?) GROUP BY ALL ORDER BY scenario DESC
        """,
        params=[method, UNSHIFTED, scenario, REAL],
    ).pl()


def _compare_fits(fit: pl.DataFrame, scenario: str) -> tuple[bool | None, list[str]]:
    rows = fit.fill_null(0).rows_by_key("scenario", named=True, unique=True)
    if REAL not in rows:
        return None, []
    real, simulated = rows[REAL], rows[scenario]
    figures = f"(median r {real['fit_r']:.2f} against {simulated['fit_r']:.2f})"
    if real["fit_r"] >= simulated["worst_fit_r"]:
        return False, [f"The real samples fit no worse than the simulated ones {figures}."]
    return True, [
        f"The real samples fit worse than the simulated ones {figures}, so expect larger errors than these. "
        "They may hold types or states that the reference lacks."
    ]
