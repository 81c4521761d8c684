"""CPU time of `cibersort` beside a loop over scikit-learn's NuSVR, in one run on one thread.

Both sides do the whole method from the same tables: gene matching, quantile normalisation where it is on, three
nu and the choice between them. No sample is repeated within a call, and nothing is cached between calls.
"""

import numpy as np
from sklearn.svm import NuSVR
from threadpoolctl import threadpool_limits

from benchmarks.peer_drivers.clock import fastest
from deconvdb.data.tables import Bulk, Signature, shared_genes
from deconvdb.methods.cibersort import NUS
from deconvdb.signatures.quantile import quantile_normalize
from tests.inputs import SHARED, load_bulk, load_signature, run_method

# Each signature's shape, and its real cohorts with whether they are quantile-normalised: arrays are, RNA-seq is not.
SIGNATURES = {
    "LM22": ((547, 22), {"GSE64385": True, "GSE127813": False, "GSE107011": False}),
    "ABIS_RNAseq": ((1296, 17), {"GSE107011": False, "GSE127813": False}),
}
SIMULATED_SAMPLES = (12, 200)
NOISE = 0.3
# The loop costs the same for each sample whatever their number, so it is timed on the first few.
LOOP_SAMPLES = 12


def synthetic_signature(genes, types, rng):
    """Skewed levels that the types share, with each gene raised in one type."""
    values = rng.lognormal(4, 1.2, (genes, 1)) * rng.lognormal(0, 0.7, (genes, types))
    values[np.arange(genes), rng.integers(types, size=genes)] *= rng.lognormal(2.5, 0.8, genes)
    return Signature(np.arange(genes), np.arange(types), values)


def simulated_bulk(signature, samples, rng):
    """Flat Dirichlet mixtures of the signature's columns, with log-normal noise on every value."""
    values = signature.values @ rng.dirichlet(np.ones(len(signature.cell_types)), samples).T
    return Bulk(signature.genes, np.arange(samples), values * rng.lognormal(0, NOISE, values.shape))


def libsvm_loop(bulk, signature, normalize):
    """The shares of the first LOOP_SAMPLES samples, types x samples, with LIBSVM at the original's tolerance."""
    rows, kept = shared_genes(bulk.genes, signature.genes)
    observed = quantile_normalize(bulk.values, rows) if normalize else bulk.values[rows]
    design = signature.values[kept][:, np.argsort(signature.cell_types)]
    design = (design - design.mean()) / design.std(ddof=1)
    best = []
    for sample in observed.T[:LOOP_SAMPLES]:
        target = (sample - sample.mean()) / sample.std(ddof=1)
        weights = np.maximum([NuSVR(kernel="linear", nu=nu, tol=1e-3).fit(design, target).coef_[0] for nu in NUS], 0)
        shares = weights / weights.sum(axis=1, keepdims=True)
        best.append(shares[np.linalg.norm(shares @ design.T - target, axis=1).argmin()])
    return np.transpose(best)


def compare(signature_name, signature, mixtures, bulk, normalize):
    ours, estimate = fastest(lambda: run_method("cibersort", bulk, signature, quantile_normalize=normalize))
    theirs, shares = fastest(lambda: libsvm_loop(bulk, signature, normalize))
    ours, theirs = ours / len(bulk.samples), theirs / shares.shape[1]
    return {
        "signature": signature_name,
        "mixtures": mixtures,
        "samples": len(bulk.samples),
        "quantile_normalize": normalize,
        "ms_per_sample": round(1e3 * ours, 3),
        "loop_ms_per_sample": round(1e3 * theirs, 1),
        "ratio": round(theirs / ours),
        "max_difference": round(float(np.abs(estimate.values[:, :LOOP_SAMPLES] - shares).max()), 5),
    }


def measure() -> list[dict]:
    """One row for each signature and set of mixtures. Without the real data, synthetic signatures stand in."""
    rows, rng, data = [], np.random.default_rng(0), SHARED / "data"
    with threadpool_limits(1):
        for name, (shape, cohorts) in SIGNATURES.items():
            if data.is_dir():
                label, signature = name, load_signature(data / "signatures" / f"{name}.tsv")
                for cohort, normalize in cohorts.items():
                    bulk = load_bulk(data / "bulk" / cohort / "expression.tsv.gz")
                    rows.append(compare(label, signature, cohort, bulk, normalize))
            else:
                label, signature = f"synthetic, shaped like {name}", synthetic_signature(*shape, rng)
            for samples in SIMULATED_SAMPLES:
                rows.append(compare(label, signature, "simulated", simulated_bulk(signature, samples, rng), False))
    return rows
