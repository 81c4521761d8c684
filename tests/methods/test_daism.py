from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deconvdb.data.tables import Bulk, Proportions, Signature
from deconvdb.errors import InputError, UnsuitableError
from deconvdb.interface.context import Calibration, Context
from deconvdb.signatures.augmentation import Mixer
from deconvdb.signatures.reference import Reference
from tests.inputs import FIXTURE, fixture_bulk, fixture_cells, load_cells, load_proportions, real, run_method

BULK, TRUTH = fixture_bulk(), load_proportions(FIXTURE / "proportions.tsv")
REFERENCE = Reference(fixture_cells())


def rmsd(method, bulk, truth, reference, context=None):
    estimate = run_method(method, bulk, reference, context)
    assert estimate.output == "cell"
    return np.sqrt(np.mean((estimate.values - truth.of_samples(bulk.samples).values) ** 2))


def pseudo_bulks(cells, samples=40, size=500):
    rng = np.random.default_rng(0)
    numbers = rng.multinomial(size, rng.dirichlet(np.full(len(cells.types), 2), samples))
    weights = np.zeros((samples, len(cells)))
    for (sample, kind), number in np.ndenumerate(numbers):
        np.add.at(weights[sample], rng.choice(np.flatnonzero(cells.type_index == kind), number), 1)
    bulk = Bulk(cells.genes, np.arange(samples), cells.sums(weights), "counts")
    return bulk, Proportions(cells.types, bulk.samples, numbers.T / size)


def held_out(tissue):
    if tissue == "fixture":
        return BULK, TRUTH, REFERENCE
    if tissue == "pancreas":
        mixed, known = (load_cells(real(f"data/cells/pancreas_{study}_2k.h5ad")) for study in ("baron", "segerstolpe"))
        return *pseudo_bulks(mixed), Reference(known)
    cells = load_cells(real("data/cells/blood_kang.h5ad"))
    mixed = np.isin(cells.subjects, np.unique(cells.subjects)[::2])
    return *pseudo_bulks(cells.take(mixed)), Reference(cells.take(~mixed))


@pytest.mark.parametrize("tissue", ["fixture", "blood", "pancreas"])
def test_beats_nnls_on_held_out_donors_and_gains_from_calibration(tissue):
    bulk, truth, reference = held_out(tissue)
    assert rmsd("daism", bulk, truth, reference) < rmsd("nnls", bulk, truth, reference)
    first = np.arange(len(bulk.samples)) < len(bulk.samples) // 2
    scored, context = bulk.take_samples(~first), Context(1, Calibration(bulk.take_samples(first), truth))
    assert rmsd("daism", scored, truth, reference, context) < rmsd("daism", scored, truth, reference)


def test_calibration_with_unmeasured_types_and_samples():
    truth = Proportions(TRUTH.cell_types[:3], TRUTH.samples[:7], TRUTH.values[:3, :7])
    context = Context(1, Calibration(BULK.take_samples(np.arange(8)), truth))
    estimate = run_method("daism", BULK.take_samples(np.arange(8, 16)), REFERENCE, context)
    assert estimate.calibrated and not run_method("daism", BULK, REFERENCE).calibrated
    assert np.abs(estimate.values[3] - TRUTH.values[3, 8:]).mean() < 0.04
    with pytest.raises(UnsuitableError, match="no calibration sample"):
        run_method("daism", BULK, REFERENCE, Context(1, Calibration(BULK, replace(truth, cell_types=list("xyz")))))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), calibrated=st.booleans())
def test_noise_free_mixtures_match_their_labels(seed, calibrated):
    rng, signature = np.random.default_rng(seed), REFERENCE.signature(BULK.genes)
    shares = rng.dirichlet(np.ones(4), 3).T
    known = (signature.values @ shares * rng.lognormal(0, 5, 3), shares) if calibrated else None
    mixtures, labels = Mixer(Reference(signature), signature, 0, known, rng).draw(21)
    np.testing.assert_allclose(labels.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(mixtures, labels @ signature.values.T / signature.values.mean(), rtol=1e-3, atol=1e-6)


def test_units_do_not_matter():
    scaled = run_method("daism", replace(BULK, values=BULK.values * 1e-6), REFERENCE)
    np.testing.assert_allclose(scaled.values, run_method("daism", BULK, REFERENCE).values, atol=1e-9)


def test_a_long_table_is_cut_to_its_markers():
    table = Signature(np.arange(3000), ["a", "b"], np.random.default_rng(0).lognormal(0, 1, (3000, 2)))
    bulk = Bulk(table.genes, ["mixed"], table.values @ [[0.3], [0.7]])
    estimate = run_method("daism", bulk, table)
    assert len(estimate.genes.genes) == 100
    np.testing.assert_allclose(estimate.values[:, 0], [0.3, 0.7], atol=0.03)


def test_a_type_without_expression_is_declined():
    profiles = REFERENCE.profiles
    with pytest.raises(UnsuitableError, match="no expression of 'B'"):
        run_method("daism", BULK, replace(profiles, values=profiles.values * [1, 0, 1, 1]))


def test_bad_layers():
    with pytest.raises(InputError, match="each width"):
        run_method("daism", BULK, REFERENCE, layers=(64, 0))
