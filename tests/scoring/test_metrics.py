import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from deconvdb.data.tables import Proportions
from deconvdb.interface.estimate import Estimate, component_names
from deconvdb.scoring.alignment import Alignment
from deconvdb.scoring.matching import match_to_truth
from deconvdb.scoring.metrics import METRICS, Pairs
from deconvdb.scoring.scores import null_scores, score

SEEDS = st.integers(0, 10**6)


def shares(rng, types=4, samples=9):
    return rng.dirichlet(np.ones(types), samples).T


@given(SEEDS)
def test_metrics_agree_with_scipy_through_ties_and_gaps(seed):
    rng = np.random.default_rng(seed)
    estimates, truth = rng.random((2, 3, 30)).round(1)
    estimates[0, 3], truth[1, :5] = np.nan, np.nan
    ours = {name: metric(Pairs(estimates, truth)) for name, metric in METRICS.items()}
    for row in range(3):
        known = ~np.isnan(estimates[row] + truth[row])
        x, y = estimates[row, known], truth[row, known]
        expected = {
            "pearson": stats.pearsonr(x, y).statistic,
            "spearman": stats.spearmanr(x, y).statistic,
            "rmsd": np.linalg.norm(x - y) / np.sqrt(len(x)),
            "mad": np.abs(x - y).mean(),
            "ccc": 2 * np.cov(x, y, ddof=0)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2),
            "bias": (x - y).mean(),
        }
        assert {name: values[row] for name, values in ours.items()} == pytest.approx(expected, abs=1e-12)


def test_a_constant_has_no_correlation_but_ranks_as_zero():
    truth = shares(np.random.default_rng(0))
    estimates = truth.copy()
    estimates[0] = 0.1 + np.arange(9) * 1e-17
    scores = score(estimates, truth[None], True, np.ones(9, bool))
    assert np.isnan(scores.by_type[:2, 0, 0]).all()
    assert scores.summary["mean_type_r"] == pytest.approx([0.75])


@given(SEEDS)
def test_leaving_a_sample_out_never_helps(seed):
    rng = np.random.default_rng(seed)
    estimates, truth = rng.dirichlet(np.full(4, 0.1), 9).T, shares(rng)
    whole = score(estimates, truth[None], True, np.ones(9, bool)).summary
    estimates[:, ((estimates - truth) ** 2).sum(axis=0).argmax()] = np.nan
    without = score(estimates, truth[None], True, np.ones(9, bool)).summary
    assert without["rmsd"] < whole["rmsd"] <= without["ranked_rmsd"]
    assert without["scored"] == pytest.approx([8 / 9])


def test_report_19_scores_get_correlations_only():
    truth = shares(np.random.default_rng(0))
    scores = score(100 * truth - 7, truth[None], False, np.ones(9, bool))
    assert scores.names == ["pearson", "spearman"] and "rmsd" not in scores.summary


def test_the_null_guesses_the_mean_composition():
    truth = shares(np.random.default_rng(0))
    assert null_scores(truth[None])["null_rmsd"] == pytest.approx([np.sqrt(truth.var(axis=1).mean())])


def test_types_are_grouped_filled_with_zero_and_rescaled():
    truths = {"cell": Proportions(["T", "B", "tumour"], ["s"], [[0.3], [0.2], [0.5]])}
    names, values = np.array(["CD4", "CD8", "B", "NK"]), np.array([[0.1], [0.1], [0.6], [0.2]])
    types, aligned = Alignment.of(truths, {"T": ["CD4", "CD8"]}).apply(names, values)
    assert dict(zip(types, aligned[:, 0], strict=True)) == {"B": 0.6, "NK": 0.2, "T": 0.2, "tumour": 0}
    alignment = Alignment.of(truths, {"T": ["CD4", "CD8"]}, only=["T", "B"], rescale=True)
    np.testing.assert_allclose(alignment.apply(names, values)[1], [[0.75], [0.25]])
    np.testing.assert_allclose(alignment.truths["cell"], [[0.4], [0.6]])


@given(SEEDS)
def test_components_are_matched_one_to_one_whatever_their_order(seed):
    rng = np.random.default_rng(seed)
    truth = Proportions(list("abcd"), np.arange(30), shares(rng, samples=30))
    order = rng.permutation(4)
    values = np.vstack([truth.values[order] + rng.normal(0, 0.01, (4, 30)), truth.values[0] + rng.normal(0, 0.1, 30)])
    matched = match_to_truth(Estimate(component_names(5), values), truth)
    assert matched.cell_types.tolist() == [*truth.cell_types[order], "component 5"]
    assert matched.type_diagnostics["match_r"][:4].min() > 0.98
