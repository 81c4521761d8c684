from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from deconvdb.errors import MethodError, UnsuitableError
from deconvdb.scoring.alignment import grouped
from deconvdb.signatures.reference import Reference
from deconvdb.uncertainty.intervals import intervals
from tests.cohorts import compositions, held_out, mixed, signature
from tests.inputs import run_method
from tests.specs import ask, run_here, simulated


def bounds(bulk, source, method="nnls", level=0.9, groups=None, estimator=None):
    reference = Reference(source)
    estimate = run_method(method, bulk, reference)
    estimator = estimator or partial(run_method, method)
    return intervals(estimator, bulk, reference, estimate, level, 1, partial(grouped, groups=groups))


def covered(lower, upper, truth):
    return ((lower <= truth) & (truth <= upper)).mean()


@pytest.mark.parametrize(("method", "shift"), [("nnls", 0), ("nnls", 1), ("adapt", 0)])
def test_coverage_on_held_out_donors(method, shift):
    coverage, widths, errors = [], [], []
    for seed in range(3):
        mixtures, cells = held_out(seed, samples=20, one_donor=True, platform_shift=shift)
        lower, upper = bounds(mixtures.bulk, cells, method)
        coverage.append(covered(lower, upper, mixtures.cell_shares.values))
        widths.append(upper - lower)
        errors.append(run_method(method, mixtures.bulk, cells).values - mixtures.cell_shares.values)
    assert 0.8 <= np.mean(coverage) <= 0.99
    width_knowing_the_errors = 2 * np.quantile(np.abs(errors), 0.9)
    assert np.mean(widths) < 2 * width_knowing_the_errors


@pytest.mark.parametrize("samples", [1, 20])
def test_width_follows_the_misfit_and_the_level(samples):
    profiles, shares = signature(), compositions(samples)
    foreign = replace(profiles, values=profiles.values * np.random.default_rng(0).lognormal(0, 0.7, (600, 1)))

    def width(source, level):
        lower, upper = bounds(mixed(source, shares), profiles, level=level)
        return (upper - lower).mean()

    assert 3 * width(profiles, 0.9) < width(foreign, 0.5) < width(foreign, 0.9)


def test_sum_of_two_confused_types_has_a_narrower_interval_than_either():
    profiles = signature()
    profiles.values[:, 1] = profiles.values[:, 0] * np.random.default_rng(0).lognormal(0, 0.03, 600)
    bulk = mixed(profiles, compositions(20), noise=0.1)
    apart, together = (np.diff(bounds(bulk, profiles, groups=g), axis=0)[0] for g in (None, {"ab": ["a", "b"]}))
    assert together.shape == (3, 20)
    assert 2 * together[0].mean() < apart[:2].mean(axis=1).min()


def test_sample_without_an_estimate_has_no_bounds():
    bulk = mixed(signature(), compositions(4))
    bulk.values[:, 1] = 0
    assert (np.isnan(bounds(bulk, signature())) == [False, True, False, False]).all()


def test_method_that_fails_on_the_simulations_gets_none():
    def broken(bulk, reference):
        raise MethodError("no")

    with pytest.raises(UnsuitableError, match="no result on 25 of 25"):
        bounds(mixed(signature(), compositions(4)), signature(), estimator=broken)


def test_runner_stores_bounds_around_each_estimate(tmp_path):
    run_here(simulated(intervals=0.9), tmp_path)
    inside = "SELECT count(*), count(*) FILTER (estimate BETWEEN lower AND upper AND lower >= 0) FROM estimates"
    assert ask(tmp_path, inside) == [(48, 48)]
