from dataclasses import replace

import numpy as np
import pytest

from deconvdb.interface.context import Context
from tests.inputs import run_method, table
from tests.parity.cases.cdseq import CASES
from tests.parity.reference_free import matched, synthetic_mixtures


@pytest.mark.parametrize("case", [case for case in CASES if case.is_real], ids=str)
def test_profiles_agree_with_the_original(case):
    _, estimate = case.run()
    genes, _, expected = table(case.folder / "profiles.tsv")
    expected = expected[np.argsort(genes)].T
    for ours, theirs in zip(matched(estimate.expression[0].values.T / 1e6, expected), expected, strict=True):
        # The original's profile is one draw of about 30 reads a gene.
        assert np.corrcoef(ours, theirs)[0, 1] > 0.9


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
