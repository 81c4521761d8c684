from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from deconvdb.interface.context import Context
from deconvdb.solvers.topics import sweeps
from tests.inputs import run_method, table
from tests.parity.cases.cdseq import CASES
from tests.parity.reference_free import matched, synthetic_mixtures


@pytest.mark.parametrize("case", [case for case in CASES if case.is_real], ids=str)
def test_the_originals_profiles_are_as_near_as_a_draw_of_our_own(case):
    bulk, estimate = case.run()
    genes, _, theirs = table(case.folder / "profiles.tsv")
    mean = estimate.expression[0].values / 1e6
    reads = np.ceil(bulk.values / case.params["dilution_factor"])
    start = mean * reads.sum() / mean.shape[1]
    draw, _ = next(islice(sweeps(reads, start, 5, 0.5, np.random.default_rng(0)), 700, None))

    def distance(profiles):
        return np.abs(matched(profiles.T, mean.T) - mean.T).sum()

    assert distance(theirs[np.argsort(genes)]) < 1.3 * distance(draw / draw.sum(axis=0))


def test_a_billion_reads_a_sample_need_no_dilution():
    bulk, shares, _ = synthetic_mixtures()
    estimate = run_method("cdseq", replace(bulk, values=bulk.values * 5000), n_types=3)
    assert np.abs(matched(estimate.values, shares) - shares).max() < 0.15


def test_fractions_are_not_drowned_by_the_prior():
    bulk, shares, _ = synthetic_mixtures()
    estimate = run_method("cdseq", replace(bulk, values=bulk.values / 2e5, units="linear"), n_types=3)
    assert np.abs(matched(estimate.values, shares) - shares).max() < 0.1
    assert "million" in estimate.notes[0]


def test_the_seed_chooses_the_chain():
    bulk, _, _ = synthetic_mixtures()
    first, second = (run_method("cdseq", bulk, None, Context(seed), n_types=3).values for seed in (1, 2))
    assert 0 < np.abs(first - second).max() < 0.05


def test_a_short_chain_has_not_converged():
    assert not run_method("cdseq", synthetic_mixtures()[0], n_types=3, max_iterations=12).diagnostics["converged"]
