"""What `deconvolve` returns: proportions, and what a reader needs to judge them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from deconvdb.arrays import Floats, Names
from deconvdb.errors import listing

MEANINGS = {
    "cell": "shares of cells",
    "rna": "shares of RNA, which differ from shares of cells where types hold unequal amounts of it",
    "score": "scores, which compare samples within one type and are not proportions",
}

# A sample whose fit_r is below these is flagged.
POOR_FIT = 0.6
NO_FIT = 0.3
_MUCH_UNEXPLAINED = 0.6
_LOW_COVERAGE = 0.5
_ZERO = 1e-6
_ALIKE = 0.99


@dataclass(frozen=True, eq=False)
class Deconvolution:
    """Samples and types are in the order of the user's files. A sample that could not be estimated is null."""

    method: str
    output: str
    """What the numbers are: "cell" shares, "rna" shares or "score"."""
    samples: Names = field(repr=False)
    cell_types: Names = field(repr=False)
    _tables: Callable[[str], pl.DataFrame] = field(repr=False)

    @classmethod
    def of(cls, method: str, tables: Callable[[str], pl.DataFrame], samples: Names, order: Names) -> "Deconvolution":
        # A true type that the reference lacks is scored as 0, but it is no estimate to show.
        filler = pl.col("truth_cell").is_not_null().any() & (pl.col("estimate") == 0).all()
        types = tables("estimates").group_by("cell_type").agg(filler=filler)
        found = [name for name, is_filler in types.iter_rows() if not is_filler or name in order]
        place = {name: at for at, name in enumerate(order.tolist())}
        found.sort(key=lambda name: (place.get(name, len(place)), len(name), name))
        return cls(method, tables("runs")["output"][0], samples, np.array(found), tables)

    @cached_property
    def proportions(self) -> pl.DataFrame:
        """A `sample` column, then one column a cell type."""
        return self._wide("estimate")

    @cached_property
    def raw(self) -> pl.DataFrame:
        """Laid out likewise: the method's own numbers, before negative ones were set to 0 and the rest rescaled."""
        return self._wide("raw" if self._has("raw") else "estimate")

    @cached_property
    def intervals(self) -> pl.DataFrame | None:
        """`sample, cell_type, estimate, lower, upper`, if intervals were asked for and could be made."""
        if not self._has("lower"):
            return None
        names = {"sample": np.repeat(self.samples, len(self.cell_types))}
        names["cell_type"] = np.tile(self.cell_types, len(self.samples))
        figures = {column: self._matrix(column).T.ravel() for column in ("estimate", "lower", "upper")}
        return pl.DataFrame(names | figures, nan_to_null=True)

    @cached_property
    def fit(self) -> pl.DataFrame:
        """`sample, fit_r, unexplained, flag`: how well the profiles, in the estimated shares, match a sample."""
        table = pl.DataFrame({"sample": self.samples})
        for name, column in (
            ("fit_r", "value"),
            ("unexplained", "value"),
            ("converged", "value"),
            ("unusable", "text"),
        ):
            rows = self.diagnostics.filter((pl.col("name") == name) & pl.col("cell_type").is_null())
            table = table.join(
                rows.select("sample", pl.col(column).alias(name)), "sample", "left", maintain_order="left"
            )
        flag = (
            pl.when(pl.col("unusable").is_not_null())
            .then("not estimated: " + pl.col("unusable"))
            .when(pl.col("fit_r") < NO_FIT)
            .then(pl.lit("unusable: no fit"))
            .when((pl.col("fit_r") < POOR_FIT) | (pl.col("unexplained") > _MUCH_UNEXPLAINED))
            .then(pl.lit("poor fit"))
            .when(pl.col("converged") == 0)
            .then(pl.lit("did not converge"))
        )
        return table.select("sample", "fit_r", "unexplained", flag.alias("flag"))

    @cached_property
    def coverage(self) -> pl.DataFrame:
        """`cell_type, coverage`: the share of each type's signature genes that the bulk has."""
        rows = self.diagnostics.filter(pl.col("name") == "signature_coverage")
        return rows.select("cell_type", coverage="value")

    @cached_property
    def notes(self) -> list[str]:
        """What reading and the method had to decide, and what is doubtful in the result."""
        return [*(self._tables("runs")["notes"][0] or "").splitlines(), *self._fit_notes(), *self._type_notes()]

    @property
    def diagnostics(self) -> pl.DataFrame:
        return self._table("diagnostics")

    @property
    def signature_genes(self) -> pl.DataFrame:
        return self._table("signature_genes")

    @property
    def expression(self) -> pl.DataFrame:
        """Expression by cell type, for the methods that estimate it."""
        return self._table("expression")

    @property
    def scores(self) -> pl.DataFrame:
        """Agreement with the truth, if one was given."""
        return self._table("scores")

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw stacked bars, in the format that the file's extension names."""
        from deconvdb.report.shares import plot_shares

        label = f"{MEANINGS[self.output].partition(',')[0].capitalize()} ({self.method})"
        plot_shares(self.samples, self.cell_types, self._matrix("estimate"), Path(path), label)

    def __repr__(self) -> str:
        return "\n".join([f"{self.method}: {MEANINGS[self.output]}", str(self.proportions), *self.notes])

    def _table(self, name: str) -> pl.DataFrame:
        return self._tables(name).drop("run_id")

    def _has(self, column: str) -> bool:
        return bool(self._tables("estimates")[column].is_not_null().any())

    def _matrix(self, column: str) -> Floats:
        """Types x samples."""
        rows = self._tables("estimates").filter(pl.col("cell_type").is_in(self.cell_types.tolist()))
        values = np.full((len(self.cell_types), len(self.samples)), np.nan)
        at = (
            rows[key].cast(pl.Enum(names.tolist())).to_physical().to_numpy()
            for key, names in (("cell_type", self.cell_types), ("sample", self.samples))
        )
        values[tuple(at)] = rows[column].to_numpy()
        return values

    def _wide(self, column: str) -> pl.DataFrame:
        headings = [f"{name} (cell type)" if name == "sample" else name for name in self.cell_types.tolist()]
        columns = dict(zip(headings, self._matrix(column), strict=True))
        return pl.DataFrame({"sample": self.samples, **columns}, nan_to_null=True)

    def _fit_notes(self) -> list[str]:
        notes = []
        for (flag,), rows in self.fit.drop_nulls("flag").group_by("flag", maintain_order=True):
            notes.append(f"{len(rows):,} of {len(self.fit):,} samples, {flag}: {listing(rows['sample'])}.")
            if flag.endswith("fit"):
                notes[-1] += " They may hold types that the reference lacks; shares are relative to the listed types."
        if self.diagnostics.filter(pl.col("sample").is_null(), name="converged", value=0).height:
            notes.append("The method did not converge within its limit of iterations.")
        if len(low := self.coverage.filter(pl.col("coverage") < _LOW_COVERAGE)):
            shares = ", ".join(f"{name} {share:.0%}" for name, share in low.iter_rows())
            notes.append(f"The bulk has under half of the signature genes of: {shares}.")
        return notes

    def _type_notes(self) -> list[str]:
        """Types that are zero everywhere, and pairs that the signature cannot tell apart."""
        levels = self._table("signature_levels").sort("cell_type", "gene")
        names = levels["cell_type"].unique(maintain_order=True).to_list()
        similarity = np.zeros((len(names), len(names)))
        if len(levels) > len(names):
            with np.errstate(invalid="ignore", divide="ignore"):
                similarity = np.nan_to_num(
                    np.corrcoef(np.sqrt(levels["value"].to_numpy().reshape(len(names), -1).clip(0)))
                )
        np.fill_diagonal(similarity, -1)
        notes = [
            f"{names[a]!r} and {names[b]!r} have nearly the same profile: trust their sum, not its split."
            for a, b in np.argwhere(np.triu(similarity, 1) > _ALIKE)
        ]
        zero = self.cell_types[np.nan_to_num(np.abs(self._matrix("estimate"))).max(axis=1) < _ZERO].tolist()
        if zero:
            similarity[:, np.isin(names, zero)] = -1
            closest = {
                name: f" (perhaps into {names[row.argmax()]!r})" for name, row in zip(names, similarity, strict=True)
            }
            listed = ", ".join(f"{name!r}{closest.get(name, '')}" for name in zero)
            notes.append(f"Zero in every sample, so absent or absorbed into a similar type: {listed}.")
        return notes
