"""The queries behind docs/accuracy.md, on cases small enough to work out on paper."""

TAGS = {"part": "tuning", "kind": "real"}


def test_accuracy_against_other_methods(catalog):
    for label, scenario, rmsd in [("adapt", "x", 0.01), ("adapt", "y", 0.16), ("b", "x", 0.04), ("b", "y", 0.04)]:
        catalog.run(label, rmsd, scenario, tags=TAGS)
    catalog.run("c", 0.02, "x", tags=TAGS)
    catalog.run("peeks", 0.001, "x", tags=TAGS, matching="truth")
    assert sorted(catalog.ask("accuracy_summary", "label geometric_rmsd adapt_ratio mean_rank cases")) == [
        ("adapt", 0.04, 1, 1.5, 2),
        ("b", 0.04, 1, 2, 2),
        ("c", 0.02, 0.5, 2.5, 1),
    ]
    assert catalog.ask("accuracy_cases", "scenario adapt_rank best_other ratio") == [
        ("x", 1, "c", 0.5),
        ("y", 2, "b", 4),
    ]


def test_interval_coverage(catalog):
    run = catalog.run("a", 0.1, settings={"intervals": 0.5})
    for cell_type, upper in [("T", 0.25), ("B", 0.45)]:
        for sample, truth in enumerate([0.1, 0.2, 0.3, 0.4]):
            catalog.add(
                "estimates", run, sample=f"m{sample}", cell_type=cell_type, truth_cell=truth, lower=0.05, upper=upper
            )
    assert catalog.ask("interval_coverage", "cell_type coverage width spread estimates") == [
        (None, 0.75, 0.3, 0.1, 8),
        ("B", 1, 0.4, 0.1, 4),
        ("T", 0.5, 0.2, 0.1, 4),
    ]
