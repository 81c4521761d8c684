import numpy as np
import pytest

from deconvdb.errors import InputError
from deconvdb.methods.timer import _eliminate, _highest_genes
from deconvdb.signatures.combat import combat
from tests.inputs import FIXTURE, fixture_bulk, fixture_cells, fixture_record, load_bulk, load_signature, run_method
from tests.parity.cases.timer import CASES


@pytest.mark.parametrize("case", [case for case in CASES if case.is_real], ids=str)
def test_outliers_and_adjusted_tables_are_the_originals(case):
    bulk, reference, _ = case.load()
    outliers = _highest_genes(bulk.values, 5)
    assert set(bulk.genes[outliers]) == set(case.record["outlier_genes"])

    bulk, pure = bulk.take_genes(~outliers & np.isin(bulk.genes, reference.genes)), reference.replicates
    profiles = pure.values[np.isin(pure.genes, bulk.genes)]
    adjust_bulk, adjust_profiles = combat(bulk.values, profiles)
    expected = load_bulk(case.folder / "adjusted_bulk.tsv.gz")
    rows = np.isin(bulk.genes, expected.genes)
    np.testing.assert_allclose(adjust_bulk(bulk.values, rows), expected.values, rtol=1e-6)
    signature = load_signature(case.folder / "adjusted_signature.tsv.gz")
    for name, column in zip(signature.cell_types, signature.values.T, strict=True):
        members = adjust_profiles(profiles, rows)[:, reference.cell_types[pure.type_index] == name]
        np.testing.assert_allclose(np.median(members, axis=1), column, rtol=1e-6)


def test_names_the_genes_that_the_original_removes():
    note = CASES[-1].run()[1].notes[0]
    assert ", ".join(map(repr, fixture_record("timer")["details"]["genes_removed"])) in note


def test_the_later_gene_wins_a_tie():
    column = np.array([[3.0], [1], [1], [1], [0]])
    assert np.flatnonzero(_highest_genes(column, 2)).tolist() == [0, 3]
    assert not _highest_genes(column, 0).any()


def test_elimination_equals_refitting_each_sample():
    rng = np.random.default_rng(0)
    design, observed = rng.normal(size=(12, 5)) + rng.normal(size=(12, 1)), rng.normal(size=(12, 60))
    expected = np.zeros((5, 60))
    for at, sample in enumerate(observed.T):
        kept = list(range(5))
        while kept and (fit := np.linalg.lstsq(design[:, kept], sample)[0]).min() <= 0:
            del kept[fit.argmin()]
        expected[kept, at] = fit if kept else []
    assert (~expected.any(axis=0)).any()
    np.testing.assert_allclose(_eliminate(design, observed), expected, atol=1e-9)


def test_a_type_is_dropped_only_by_name():
    bulk, cells = fixture_bulk(), fixture_cells()
    assert run_method("timer", bulk, cells).cell_types.tolist() == ["A", "B", "C1", "C2"]
    assert run_method("timer", bulk, cells, excluded_types=("B",)).cell_types.tolist() == ["A", "C1", "C2"]
    with pytest.raises(InputError, match="Did you mean 'C2'"):
        run_method("timer", bulk, cells, excluded_types=("c2",))
    with pytest.raises(InputError, match="fewer than 2"):
        run_method("timer", bulk, cells, excluded_types=("A", "B", "C1"))


def test_one_profile_a_type_is_enough_and_one_sample_earns_a_note():
    bulk, signature = fixture_bulk("per_million"), load_signature(FIXTURE / "signature.tsv")
    assert np.isfinite(run_method("timer", bulk, signature).values).all()
    assert any("one sample" in note for note in run_method("timer", bulk.take_samples([0]), signature).notes)
