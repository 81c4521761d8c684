"""An experiment's result in sentences: which method, how sure, and where it fails."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import polars as pl
from scipy.special import bdtr

from deconvdb.report.evidence import SCORE_NAMES, TRUTHS, Experiment, place

_SURE = 0.95
_NOTHING = 1e-9
"""The null's error where the composition never varies, so that it is no yardstick."""
_FEW_REPLICATES = 5
_CLOSE = 0.01
_LONGEST_REASON = 160
_CAVEATS = {
    "calibrated": "It learned from known proportions of other samples.",
    "truth-matched": "Its components were named by matching them to the truth, which flatters it in every figure.",
    "scores": "Scores follow a type across samples, but are not shares.",
}

Row = dict[str, Any]


class Finding(NamedTuple):
    headline: str
    points: dict[str, str]
    """Topic -> a few sentences."""


def find(experiment: Experiment) -> Finding:
    ranked = [group.rows(named=True) for group in experiment.standings.drop_nulls("rank").partition_by("kind")]
    if ranked:
        leader = ranked[0][0]
        headline = _headline(experiment, ranked[0])
        topics = {
            "Which method": _which(experiment, ranked[0]),
            "How sure": _how_sure(experiment, ranked[0]),
            "Where it fails": _weak_spots(experiment, leader),
            "Ranked apart": (_apart(rows) for rows in ranked[1:]),
            "The papers": _published(experiment),
        }
    elif experiment.labels:
        headline, topics = "There is no truth to score against, so the methods are not ranked.", {}
    else:
        headline, topics = "No run has a result.", {}
    topics |= {"Without a truth": _without_truth(experiment), "What is missing": _missing(experiment)}
    points = {topic: " ".join(sentences) for topic, sentences in topics.items()}
    return Finding(headline, {topic: text for topic, text in points.items() if text})


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def names(items: Iterable[str], most: int = 4) -> str:
    parts = list(dict.fromkeys(items))
    if len(parts) > most:
        parts[most - 1 :] = [f"{len(parts) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _where(row: Row) -> str:
    return place(f"“{row['scenario']}”", row["variant"])


def _figure(row: Row) -> str:
    return f"RMSD {row['value']:#.3g}" if row["metric"] == "rmsd" else f"mean per-type r {row['value']:.3f}"


def _ahead_on_common_cases(rows: list[Row]) -> Row | None:
    """The method with a better figure than the leader's, which only its missed cases keep from first place."""
    best = min(rows, key=lambda row: row["value"] * (1 if row["metric"] == "rmsd" else -1))
    return best if best["missed"] > rows[0]["missed"] else None


def _duel(experiment: Experiment, leader: Row, rival: Row) -> Row:
    wins = experiment.tables["paired_wins"]
    return wins.filter(kind=leader["kind"], label=leader["label"], opponent=rival["label"]).row(0, named=True)


def _doubt(experiment: Experiment, rows: list[Row]) -> str:
    """What qualifies the lead. It is clear if the resamples and a sign test against the runner-up both back it."""
    if rival := _ahead_on_common_cases(rows):
        return f"; {rival['label']} does better there but missed others"
    duel, best_in = _duel(experiment, rows[0], rows[1]), rows[0]["best_in"]
    if bdtr(duel["losses"], duel["wins"] + duel["losses"], 0.5) <= 1 - _SURE and (best_in is None or best_in >= _SURE):
        return ""
    if duel["losses"]:
        return f", but {duel['opponent']} beats it in {duel['losses']:,} of {count(duel['cases'], 'case')}"
    return ", but its lead is uncertain"


def _headline(experiment: Experiment, rows: list[Row]) -> str:
    leader, first = rows[0], [row["label"] for row in rows if row["rank"] == 1]
    field = count(len(rows), "method" if len(rows) == len(experiment.labels) else "comparable method")
    if len(rows) == 1:
        verdict = f"{leader['label']} has {_figure(leader)}, with no comparable method to rank it against."
    elif len(first) > 1:
        verdict = f"{names(first)} tie for first of {field}, with {_figure(leader)}."
    else:
        ground = f" over the {count(leader['cases'], 'case')} that they share" if leader["other_cases"] else ""
        verdict = f"{leader['label']} ranks first of {field}, with {_figure(leader)}{ground}{_doubt(experiment, rows)}."
    if leader["null_rmsd"] is not None and leader["rmsd"] >= leader["null_rmsd"] > _NOTHING:
        verdict += " Its error is no lower than that of guessing the mean composition."
    return " ".join([verdict, *_caveats(leader)])


def _which(experiment: Experiment, rows: list[Row]) -> Iterator[str]:
    leader = rows[0]
    figures = {"RMSD": "rmsd", "mean per-type r": "type_r", "pooled r": "pooled_r"}
    nulls = {"RMSD": "null_rmsd", "pooled r": "null_r"}
    ours, guessed = (
        [f"{name} {leader[column]:#.3g}" for name, column in each.items() if leader[column] is not None]
        for each in (figures, nulls)
    )
    ground = f"Over {count(leader['cases'], 'case')}, against {TRUTHS[leader['truth']]}"
    yield f"{ground}, {leader['label']} has {names(ours)}."
    if guessed:
        yield f"Guessing the mean composition has {names(guessed)}."
    if rival := _ahead_on_common_cases(rows):
        yield (
            f"{rival['label']} has {_figure(rival)} on the same cases, but ranks lower because it has no result in"
            f" {count(rival['missed'], 'other case')}."
        )
    elif len(rows) > 1:
        yield f"Next is {rows[1]['label']}, with {_figure(rows[1])}."
    yield from _beyond_common_ground(rows)
    against_rna = [row for row in rows if row["rna_rmsd"] is not None and row["truth"] == "cell"]
    if against_rna and (best := min(against_rna, key=lambda row: row["rna_rmsd"])) is not leader:
        yield f"If you need RNA shares, {best['label']} is closest to them, with RMSD {best['rna_rmsd']:#.3g}."
    if unranked := experiment.standings.filter(pl.col("rank").is_null(), kind=leader["kind"])["label"].to_list():
        yield f"Too few shared cases leave {names(unranked)} without a rank."


def _beyond_common_ground(rows: list[Row]) -> Iterator[str]:
    leader = rows[0]
    if cases := leader["other_cases"]:
        # Only labels that missed nothing are known to have scored the same other cases.
        peers = [row for row in rows if row is leader or row["missed"] == leader["missed"] == 0]
        best = min(peers, key=lambda row: row["other_loss"])
        own, lowest = (_figure(row | {"value": row["other_value"]}) for row in (leader, best))
        outcome = f"{leader['label']} has {own}" + (
            "" if best is leader else f" and {best['label']} does best, with {lowest}"
        )
        yield f"The ranking leaves out {count(cases, 'case')} that some methods lack; there {outcome}."


def _caveats(row: Row) -> list[str]:
    return [text for kind, text in _CAVEATS.items() if kind in row["kind"]]


def _how_sure(experiment: Experiment, rows: list[Row]) -> Iterator[str]:
    leader = rows[0]
    if leader["lower"] is None:
        yield "No common case has replicates, so there is no interval, and a small difference may be chance."
    else:
        yield f"Resampling the replicates gives it a 95% interval of {leader['lower']:#.3g} to {leader['upper']:#.3g}."
        if len(rows) > 1:
            yield f"It does best in {leader['best_in']:.0%} of the resamples."
    if len(rows) > 1:
        duel = _duel(experiment, leader, _ahead_on_common_cases(rows) or rows[1])
        yield f"On the same mixtures it beats {duel['opponent']} in {duel['wins']:,} of {count(duel['cases'], 'case')}."
    if 1 < leader["replicates"] < _FEW_REPLICATES:
        yield f"With only {leader['replicates']} replicates, resampling understates the uncertainty."
    replicates = experiment.runs.group_by("scenario", "variant").agg(pl.max("replicate"))["replicate"]
    if leader["lower"] is not None and 1 in replicates:
        yield "Scenarios without replicates count as exact."


def _weak_spots(experiment: Experiment, leader: Row) -> Iterator[str]:
    metric, label = leader["metric"], leader["label"]
    loss = pl.col(metric) * (1 if metric == "rmsd" else -1)
    places = experiment.tables["method_by_scenario"].filter(kind=leader["kind"]).with_columns(loss=loss.round(9))
    own = places.filter(label=label).sort("loss", descending=True, maintain_order=True)
    if len(own) > 1:
        worst = own.row(0, named=True)
        figure = _figure({"metric": metric, "value": worst[metric]})
        yield f"It does worst in {_where(worst)}, with {figure}."
        if below_null := len(own.filter(pl.col("rmsd") >= pl.col("null_rmsd"), pl.col("null_rmsd") > _NOTHING)):
            yield f"In {below_null} of its {len(own)} settings it does no better than guessing the mean composition."
        best = places.filter(pl.col("loss") == pl.col("loss").min().over("scenario", "variant"))
        beaten = best.join(best.filter(label=label), ["scenario", "variant"], "anti").join(
            own, ["scenario", "variant"], "semi"
        )
        if settings := beaten.n_unique(["scenario", "variant"]):
            winners = beaten.group_by("label").len().sort("len", "label", descending=[True, False])["label"]
            yield f"Another method does better in {settings} of {len(own)} settings: {names(winners)}."
    types = experiment.tables["error_by_cell_type"].filter(label=label).drop_nulls("rmsd")
    if len(types):
        worst = (
            types.group_by("cell_type").agg(pl.col("rmsd", "bias").mean()).sort("rmsd", "cell_type").row(-1, named=True)
        )
        yield f"Its largest error is for {worst['cell_type']}: RMSD {worst['rmsd']:#.3g}, bias {worst['bias']:+.3f}."
    altered = experiment.tables["degradation"].filter(pl.col("rmsd_change") > 1e-3, label=label)
    if len(altered):
        worst = altered.sort("rmsd_change", maintain_order=True).row(-1, named=True)
        yield (
            f"The costliest alteration is {_where(worst)}, which takes its RMSD from"
            f" {worst['baseline_rmsd']:#.3g} to {worst['rmsd']:#.3g}."
        )


def _apart(rows: list[Row]) -> str:
    leader = rows[0]
    standing = f"first of {len(rows)}" if len(rows) > 1 else "alone"
    return " ".join(
        [f"{leader['label']} is {standing} in “{leader['kind']}”, with {_figure(leader)}.", *_caveats(leader)]
    )


def _published(experiment: Experiment) -> Iterator[str]:
    figures = experiment.tables["published"].drop_nulls("ours").sort(pl.col("difference").abs(), maintain_order=True)
    if len(figures):
        close, far = len(figures.filter(pl.col("difference").abs() <= _CLOSE)), figures.row(-1, named=True)
        yield f"Of {count(len(figures), 'published figure')}, we reproduce {close} to within {_CLOSE}."
        if stand_ins := figures["stand_in"].count():
            yield f"The data differ from the paper's for {stand_ins}."
        if close < len(figures):
            gap = f"{SCORE_NAMES[far['metric']]} of {far['label']} in {_where(far)}"
            yield f"The largest gap is the {gap}: {far['ours']:#.3g} against the paper's {far['published']:g}."


def _without_truth(experiment: Experiment) -> Iterator[str]:
    shares = experiment.tables["composition"].filter(pl.col("output") != "score").drop_nulls("mean")
    if len(shares):
        first = shares.partition_by("scenario", "variant")[0]
        medians = first.group_by("cell_type").agg(pl.col("mean").median(), pl.len())
        common = medians.filter(pl.col("len") == pl.col("len").max()).sort(
            "mean", "cell_type", descending=[True, False]
        )
        largest = [f"{name} ({share:.0%})" for name, share, _ in common.head(3).rows()]
        source = first["label"][0] if first["label"].n_unique() == 1 else "the median of the methods"
        yield f"In {_where(first.row(0, named=True))}, {source} puts {names(largest)} highest."
    pairs = experiment.tables["agreement"].drop_nulls("type_r").sort("type_r", maintain_order=True)
    if len(pairs):
        least = pairs.row(0, named=True)
        if len(pairs) > 1:
            yield f"Pairs of methods agree at a median per-type r of {pairs.select(pl.median('type_r')).item():.2f}."
        yield f"{least['label']} and {least['other']} agree {'least, ' * (len(pairs) > 1)}at r {least['type_r']:.2f}."
    fits = experiment.tables["fit"].drop_nulls("lowest_fit_r").sort("lowest_fit_r", maintain_order=True)
    if len(fits):
        worst = fits.row(0, named=True)
        yield (
            f"The reference fits the samples at a median r of {fits.select(pl.median('median_fit_r')).item():.2f}, and"
            f" fits {worst['worst_sample']} worst ({worst['lowest_fit_r']:.2f}, with {worst['label']})."
        )
    if len(experiment.tables["composition"]):
        yield "Neither agreement nor fit shows accuracy; “deconvdb assess” estimates it for your reference."


def _missing(experiment: Experiment) -> Iterator[str]:
    if experiment.finished < experiment.planned:
        yield (
            f"The experiment is incomplete: {experiment.finished:,} of its {count(experiment.planned, 'run')} have"
            " happened. Run its spec again to finish it."
        )
    for (problem,), rows in experiment.tables["failures"].group_by("problem", maintain_order=True):
        # A run that left samples out for two reasons has two rows, so those runs cannot be counted from them.
        runs = "some runs" if problem == "samples left out" else count(int(rows["runs"].sum()), "run")
        reasons = rows["reason"].drop_nulls().unique()
        reason = f" ({reasons[0].rstrip('.')})" if len(reasons) == 1 and len(reasons[0]) <= _LONGEST_REASON else ""
        yield f"{problem.capitalize()}: {runs} of {names(rows['label'])}{reason}."
