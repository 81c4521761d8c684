"""The ranking rules, on cases small enough to work out on paper."""

import numpy as np
import pytest

NULL = "(null: mean)"


def test_leaderboard_means_and_null(catalog):
    for replicate, (a, b) in enumerate([(0.1, 0.05), (0.3, 0.15)], start=1):
        catalog.run("a", a, replicate=replicate)
        run = catalog.run("b", b, replicate=replicate, pearson=0.8, mean_type_r=0.25 * replicate)
        catalog.add("scores", run, basis="rna", ranked=False, ranked_rmsd=0.02, scored=1.0)
    assert catalog.ask("leaderboard", "rank label rmsd rna_rmsd pooled_r type_r truth cases scored") == [
        (1, "b", 0.1, 0.02, 0.8, 0.375, "cell", 2, 1),
        (2, "a", 0.2, None, 0.9, 0.5, "cell", 2, 1),
        (None, NULL, 0.2, None, 0.7, 0, "cell", 2, None),
    ]


@pytest.mark.parametrize("status", ["skipped", "failed"])
def test_missing_the_hard_scenario_does_not_help(catalog, status):
    catalog.run("thorough", 0.02, "easy")
    catalog.run("thorough", 0.4, "hard")
    catalog.run("picky", 0.01, "easy")
    catalog.run("picky", None, "hard", status=status)
    assert catalog.ask("leaderboard", "rank label rmsd cases scored")[:2] == [
        (1, "thorough", 0.02, 1, 1),
        (2, "picky", 0.01, 1, 0.5),
    ]


def test_no_skip_ever_improves_a_rank(catalog):
    """Each experiment is one random table of errors, less one case of method 0."""
    rng = np.random.default_rng(1)
    for table, errors in enumerate(rng.random((8, 4, 5))):
        for skipped in range(-1, 5):
            for (method, case), error in np.ndenumerate(errors):
                if (method, case) != (0, skipped):
                    catalog.run(str(method), float(error), str(case), experiment=f"{table} {skipped + 1}")
    ranks = [rank for label, rank in catalog.ask("leaderboard", "label rank") if label == "0"]
    ranks = np.reshape(ranks, (8, 6))
    assert (ranks[:, 1:] >= ranks[:, :1]).all()


def test_a_method_that_ran_almost_nowhere_has_no_rank_and_leaves_the_ground_whole(catalog):
    for scenario in "vwxyz":
        catalog.run("a", 0.1, scenario)
        catalog.run("b", 0.2, scenario)
    catalog.run("rare", 0.01, "v")
    assert catalog.ask("leaderboard", "rank label cases scored") == [
        (1, "a", 5, 1),
        (2, "b", 5, 1),
        (None, NULL, 5, None),
        (None, "rare", 1, 0.2),
    ]


def test_methods_without_a_common_case_are_not_compared(catalog):
    catalog.run("a", 0.3, "x")
    catalog.run("b", 0.1, "y", basis="rna")
    assert catalog.ask("leaderboard", "rank label truth") == [
        (1, "a", "cell"),
        (None, NULL, "cell"),
        (None, "b", "rna"),
    ]


def test_kinds_are_ranked_apart(catalog):
    catalog.run("plain", 0.3)
    catalog.run("named by markers", 0.4, matching="reference", reference_free=True)
    catalog.run("matched", 0.1, matching="truth", reference_free=True)
    catalog.run("tuned", 0.1, calibrated=True)
    catalog.run("weak", output="score", mean_type_r=0.2)
    catalog.run("strong", output="score", mean_type_r=0.8)
    catalog.run("partial", output="score", mean_type_r=1.0, scored=0.5)
    assert [row for row in catalog.ask("leaderboard", "kind rank label") if row[2] != NULL] == [
        ("shares", 1, "plain"),
        ("shares", 2, "named by markers"),
        ("calibrated", 1, "tuned"),
        ("truth-matched", 1, "matched"),
        ("scores", 1, "strong"),
        ("scores", 2, "weak"),
        ("scores", 3, "partial"),
    ]


def test_left_out_samples_and_constant_estimates_count_against_a_method(catalog):
    catalog.run("whole", 0.1)
    catalog.run("holes", 0.01, ranked_rmsd=0.3, scored=0.5, pearson=None, mean_type_r=0.0)
    assert catalog.ask("leaderboard", "label rmsd pooled_r scored")[:2] == [
        ("whole", 0.1, 0.9, 1),
        ("holes", 0.3, 0, 0.5),
    ]


def test_earlier_revisions_and_other_experiments_stay_out(catalog):
    catalog.run("old", 0.01)
    catalog.run("new", 0.1, revision=2)
    catalog.run("new", 0.5, experiment="f")
    assert catalog.ask("ranking", "experiment rank label value") == [("e", 1, "new", 0.1), ("f", 1, "new", 0.5)]


def test_bootstrap_agrees_with_the_standard_error_and_repeats(catalog):
    errors = np.random.default_rng(0).normal(0.2, 0.03, 80).tolist()
    for replicate, error in enumerate(errors, start=1):
        catalog.run("a", error, replicate=replicate)
        catalog.run("b", error + 0.001, replicate=replicate)
    first = catalog.ask("ranking", "label value lower upper best_in")
    assert first == catalog.ask("ranking", "label value lower upper best_in")
    (_, value, lower, upper, best_in), runner_up = first
    assert lower < value < upper
    assert (upper - lower) / 3.92 == pytest.approx(np.std(errors, ddof=1) / np.sqrt(80), rel=0.2)
    # The intervals overlap almost fully, but the draws are paired.
    assert (best_in, runner_up[-1]) == (1, 0)


def test_bootstrap_of_two_replicates_beside_a_real_data_set(catalog):
    for label, first, second in [("a", 0.1, 0.4), ("b", 0.3, 0.3)]:
        catalog.run(label, 0.1, "real")
        catalog.run(label, first, replicate=1)
        catalog.run(label, second, replicate=2)
    a, b = catalog.ask("ranking", "value lower upper replicates best_in")
    assert a[:4] == (0.2, 0.1, 0.3, 2)
    assert a[4] == pytest.approx(0.5, abs=0.05)
    assert a[4] + b[4] == pytest.approx(1)


def test_one_replicate_gives_no_interval(catalog):
    catalog.run("a", 0.1, "x")
    catalog.run("a", 0.3, "y")
    assert catalog.ask("ranking", "value lower upper best_in") == [(0.2, None, None, None)]


def test_paired_wins(catalog):
    for scenario, a, b in [("w", 0.1, 0.2), ("x", 0.1, 0.4), ("y", 0.2, 0.1), ("z", 0.1, 0.1)]:
        catalog.run("a", a, scenario)
        catalog.run("b", b, scenario)
    catalog.run("a", 0.9, "alone")
    catalog.run("other kind", 0.1, "x", calibrated=True)
    assert catalog.ask("paired_wins", "label opponent cases wins ties losses rmsd_difference") == [
        ("a", "b", 4, 2, 1, 1, -0.075),
        ("b", "a", 4, 1, 1, 2, 0.075),
    ]
