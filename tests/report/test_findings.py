"""The sentences that open the report claim no more than the runs show."""

from deconvdb.catalog.database import connect
from deconvdb.report.findings import find
from deconvdb.report.reading import read_experiments, read_tables


def findings(catalog):
    connection = connect(catalog.save())
    return {each.name: find(each) for each in read_experiments(connection, read_tables(connection))}


def test_headlines(catalog):
    errors = {
        "clear": {"a": [0.1] * 6, "b": [0.15] * 6},
        "few cases": {"a": [0.1] * 2, "b": [0.15] * 2},
        "split": {"a": [0.1, 0.2] * 3, "b": [0.22, 0.1] * 3},
        "tie": {"a": [0.1], "b": [0.1]},
        "alone": {"a": [0.1]},
        "null": {"a": [0.3] * 6, "b": [0.4] * 6},
        "missed": {"a": [0.1, 0.1], "b": [0.05]},
    }
    for experiment, methods in errors.items():
        for label, values in methods.items():
            for replicate, rmsd in enumerate(values, start=1):
                catalog.run(label, rmsd, replicate=replicate, experiment=experiment)
    first = "a ranks first of 2 methods, with RMSD "
    assert {name: finding.headline for name, finding in findings(catalog).items()} == {
        "clear": first + "0.100.",
        "few cases": first + "0.100, but its lead is uncertain.",
        "split": first + "0.150, but b beats it in 3 of 6 cases.",
        "tie": "a and b tie for first of 2 methods, with RMSD 0.100.",
        "alone": "a has RMSD 0.100, with no comparable method to rank it against.",
        "null": first + "0.300. Its error is no lower than that of guessing the mean composition.",
        "missed": first + "0.100 over the 1 case that they share; b does better there but missed others.",
    }


def test_cases_outside_the_common_ground_are_not_hidden(catalog):
    for label, simulated, real in [("a", 0.01, 0.3), ("b", 0.02, 0.1), ("needs cells", 0.05, None)]:
        catalog.run(label, simulated, "simulated")
        catalog.run(label, real, "real")
    assert (
        "leaves out 1 case that some methods lack; there a has RMSD 0.300 and b does best, with RMSD 0.100."
        in findings(catalog)["e"].points["Which method"]
    )


def test_weak_spots_caveats_and_gaps(catalog):
    for label, plain, noisy in [("a", 0.02, 0.25), ("b", 0.2, 0.15)]:
        catalog.run(label, plain, "plain")
        catalog.run(label, noisy, "noisy", baseline="plain")
    catalog.run("free", 0.01, "plain", matching="truth", reference_free=True)
    catalog.run("free", None, "noisy", status="failed", message="broke")
    catalog.tables["members"].append(catalog.tables["members"][0] | {"run_id": "not run yet", "label": "c"})
    points = findings(catalog)["e"].points
    assert points["Where it fails"] == (
        "It does worst in “noisy”, with RMSD 0.250. In 1 of its 2 settings it does no better than guessing the mean"
        " composition. Another method does better in 1 of 2 settings: b. The costliest alteration is “noisy”, which"
        " takes its RMSD from 0.0200 to 0.250."
    )
    assert "no interval" in points["How sure"]
    assert "flatters" in points["Ranked apart"]
    assert "6 of its 7 runs" in points["What is missing"]
    assert "Failed: 1 run of free (broke)." in points["What is missing"]
