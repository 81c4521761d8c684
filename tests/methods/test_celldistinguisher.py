import numpy as np
import pytest

from tests.inputs import run_method
from tests.parity.cases.celldistinguisher import CASES
from tests.parity.reference_free import marker_overlap, recorded_table, synthetic_mixtures


@pytest.mark.parametrize("case", [case for case in CASES if case.is_real], ids=str)
def test_markers_and_lengths_agree_with_the_original(case):
    _, estimate = case.run()
    assert marker_overlap(case, estimate) == 1
    lengths = recorded_table(case, "markers.tsv").sort("gene")["length"]
    np.testing.assert_allclose(estimate.genes.values[np.argsort(estimate.genes.genes)], lengths, rtol=1e-6)


def test_concentration_keeps_a_spike_from_becoming_a_marker():
    bulk, _, _ = synthetic_mixtures()
    bulk.values[-1, 0] = 2e4
    assert bulk.genes[-1] not in run_method("celldistinguisher", bulk, n_types=3).genes.genes
    assert bulk.genes[-1] in run_method("celldistinguisher", bulk, n_types=3, concentration=0).genes.genes


def test_more_markers_than_genes():
    estimate = run_method("celldistinguisher", synthetic_mixtures(genes=50)[0], n_types=3, markers_per_type=100)
    assert len(estimate.genes.genes) == len(set(estimate.genes.genes)) == 15


def test_sample_without_marker_signal_has_a_reason():
    bulk, _, markers = synthetic_mixtures()
    bulk.values[: markers.size, 3] = 0
    assert run_method("celldistinguisher", bulk, n_types=3).reasons == {3: "has no expression in any marker gene"}
