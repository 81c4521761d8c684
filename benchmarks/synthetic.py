"""Large synthetic inputs as files: an atlas of any size, and cohorts mixed from the same types."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

DONORS = 8
_DISTINCT_CELLS = 4000
_DENSITY = 0.1


class Tissue:
    def __init__(self, genes: int, types: int, seed: int = 7) -> None:
        self.rng = np.random.default_rng(seed)
        self.genes = [f"GENE{at}" for at in range(genes)]
        raised = np.where(self.rng.random((genes, types)) < 0.25 / types, 20.0, 1.0)
        levels = self.rng.lognormal(0, 1.3, (genes, 1)) * self.rng.lognormal(0, 0.3, (genes, types)) * raised
        depths = np.geomspace(1e-3, 1, 300)
        depth = depths[np.searchsorted([-np.expm1(-d * levels[:2000]).mean() for d in depths], _DENSITY)]
        self.profiles = depth * levels

    def write_atlas(self, path: Path, cells: int) -> None:
        """About a tenth of the values are not zero. A few thousand distinct cells repeat, to save time."""
        distinct, types = min(cells, _DISTINCT_CELLS), self.profiles.shape[1]
        kinds = np.arange(distinct) % types
        block = sparse.vstack(
            [
                sparse.csr_array(self.rng.poisson(self.profiles.T[part]).astype("f4"))
                for part in np.array_split(kinds, 10)
            ]
        )
        at = np.arange(cells) % distinct
        labels = {
            "cell_type": [f"type {k}" for k in kinds[at]],
            "subject": [f"donor {d}" for d in self.rng.integers(DONORS, size=cells)],
        }
        obs = pd.DataFrame(labels, index=[f"cell {number}" for number in range(cells)])
        anndata.AnnData(block, obs=obs[:distinct], var=pd.DataFrame(index=self.genes)).write_h5ad(path)
        with h5py.File(path, "a") as file:
            anndata.io.write_elem(file, "obs", obs)
            for _ in range(cells // distinct - 1):
                anndata.io.sparse_dataset(file["X"]).append(block)

    def write_cohort(self, path: Path, samples: int) -> None:
        """Counts as Parquet, with a platform effect on every gene."""
        profiles = 200 * self.profiles * self.rng.lognormal(0, 0.3, (len(self.genes), 1))
        shares = self.rng.dirichlet(np.ones(profiles.shape[1]), samples)
        columns = {f"s{at}": self.rng.poisson(profiles @ each).astype(float) for at, each in enumerate(shares)}
        pl.DataFrame({"gene": self.genes} | columns).write_parquet(path, compression="snappy")
