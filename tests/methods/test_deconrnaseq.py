from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.inputs import run_method
from tests.parity.regression import planted


def test_only_the_unstandardised_fit_recovers_clean_mixtures():
    bulk, signature, shares = planted()
    plain, standardised = (run_method("deconrnaseq", bulk, signature, standardize=each) for each in (False, True))
    np.testing.assert_allclose(plain.values, shares, atol=1e-10)
    assert np.abs(standardised.values - shares).max() > 0.05
    assert "standardised" in standardised.notes[0] and not plain.notes


@given(st.integers(0, 10_000), st.floats(1e-6, 1e6))
def test_units_do_not_matter(seed, factor):
    bulk, signature, _ = planted(seed, noise=0.2)
    scaled = run_method("deconrnaseq", replace(bulk, values=bulk.values * factor), signature)
    np.testing.assert_allclose(scaled.values, run_method("deconrnaseq", bulk, signature).values, atol=1e-10)


def test_a_constant_sample_is_named_and_the_others_finish():
    bulk, signature, _ = planted()
    bulk.values[:, 3] = 0.1
    assert run_method("deconrnaseq", bulk, signature).reasons == {3: "is constant on the signature genes"}
