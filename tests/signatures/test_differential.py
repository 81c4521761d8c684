import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, ttest_ind

from deconvdb.signatures.differential import rank_markers


@given(st.integers(0, 10_000))
def test_markers_are_the_raised_genes_that_pass_welchs_test(seed):
    rng = np.random.default_rng(seed)
    type_index = np.repeat([0, 1, 2], [3, 4, 5])
    values = rng.lognormal(4, 1.5, (80, 3))[:, type_index] * rng.lognormal(0, 0.3, (80, 12))
    ranking = rank_markers(values, type_index, 0.05)
    for at, rows in enumerate(ranking.rows):
        own, rest = (np.log2(1 + values[:, columns]) for columns in (type_index == at, type_index != at))
        passed = false_discovery_control(ttest_ind(own, rest, axis=1, equal_var=False).pvalue) < 0.05
        fold = own.mean(axis=1) - rest.mean(axis=1)
        assert rows.tolist() == [row for row in np.argsort(-fold) if passed[row] and fold[row] > 0]
