"""Tables with a number for each sample and cell type: known proportions, and estimates made elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deconvdb import limits
from deconvdb.arrays import Floats, Names
from deconvdb.data import headings
from deconvdb.data.expression import check_distinct
from deconvdb.data.formats.sources import Source, open_source
from deconvdb.data.formats.table import Table, as_names
from deconvdb.data.gene_names import identifier_columns
from deconvdb.data.joins import positions
from deconvdb.data.sizes import check_count
from deconvdb.data.tables import Proportions
from deconvdb.errors import InputError, listing

# Measured shares may sum to a little more than the whole.
_WHOLE = 1.1


def read_proportions(
    source: Source,
    *,
    samples: Sequence[str] | Names | None = None,
    units: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Proportions:
    """Known shares, in `units` of "fraction" or "percent", for `samples` in their order if those are given."""
    if units not in (None, "fraction", "percent"):
        raise InputError(f"The units of the proportions are {units!r}. Set them to 'fraction' or 'percent'.")
    if isinstance(source, Proportions):
        return source if samples is None else _joined("The Proportions", source, samples)
    table = _by_sample(source, samples, sheet, decimal)
    found = _labelled(table)
    percent = units == "percent" if units else table.percent or _in_percent(table.name, found)
    values = found.values / 100 if percent else found.values
    wrong = (values < 0) | (values > 1 + 1e-6)
    if wrong.any():
        cell_type, sample = np.argwhere(wrong)[0]
        raise InputError(
            f"{table.name} has {found.values[cell_type, sample]:.6g} for {str(found.cell_types[cell_type])!r} "
            f"in sample {str(found.samples[sample])!r}, and a {'percentage' if percent else 'fraction'} lies "
            f"between 0 and {100 if percent else 1}. Give fractions or percent, not counts, and set "
            "truth_units to say which."
        )
    notes = ["The proportions were read as percent."] * percent
    if (total := np.nansum(values, axis=0).max()) > _WHOLE:
        notes.append(f"A sample's proportions sum to as much as {total:.3g}, so some cell types must include others.")
    found = replace(found, values=values, notes=(*found.notes, *notes))
    return found if samples is None else _joined(table.name, found, samples)


def read_sample_table(source: Source, samples: Sequence[str] | Names) -> Proportions:
    """Like `read_proportions`, but with the numbers as they are, of any sign or size."""
    table = _by_sample(source, samples, None, None)
    return _joined(table.name, _labelled(table), samples)


def _by_sample(source: Source, samples: Sequence[str] | Names | None, sheet: str | None, decimal: str | None) -> Table:
    """The table as types x samples, with the types as its only labels."""
    opened = open_source(source, sheet=sheet, decimal=decimal)
    table = _pivoted(opened if isinstance(opened, Table) else opened.table())
    label = headings.SAMPLE.first(table.labels) or next(iter(identifier_columns(table.labels)))
    down = across = 0
    if samples is not None:
        wanted = list(map(str, samples))
        met = {heading: int((positions(wanted, cells) >= 0).sum()) for heading, cells in table.labels.items()}
        label = max([label, *met], key=met.__getitem__)
        down, across = met[label], int((positions(wanted, table.columns) >= 0).sum())
    if unused := [heading for heading in table.labels if heading != label]:
        table.notes.append(f"Columns of text or annotation were left out: {listing(unused)}.")
    if down > across or (down == across and _samples_down(label, table.values)):
        return table.transposed(label)
    return replace(table, labels={"": table.labels[label]})


def _samples_down(corner: str, values: Floats) -> bool:
    if corner in headings.SAMPLE or corner in headings.CELL_TYPE:
        return corner in headings.SAMPLE
    finite = np.where(np.isfinite(values), values, 0)
    rows, columns = (min(np.median(abs(finite.sum(axis) / whole - 1)) for whole in (1, 100)) for axis in (1, 0))
    return bool(columns > 0.1 or rows <= columns)


def _pivoted(table: Table) -> Table:
    """A table with a row for each sample and cell type, spread out to samples x types."""
    sample, cell_type = headings.SAMPLE.first(table.labels), headings.CELL_TYPE.first(table.labels)
    if sample is None or cell_type is None or len(table.columns) > 1:
        return table
    pairs = zip(table.labels[sample], table.labels[cell_type], strict=True)
    check_distinct(table.name, [", ".join(pair) for pair in pairs], "row")
    rows, columns = ({name: at for at, name in enumerate(dict.fromkeys(table.labels[h]))} for h in (sample, cell_type))
    check_count(table.name, len(columns), "cell types", limits.CELL_TYPES)
    values = np.full((len(rows), len(columns)), np.nan)
    values[[rows[name] for name in table.labels[sample]], [columns[name] for name in table.labels[cell_type]]] = (
        table.values[:, 0]
    )
    return replace(table, labels={sample: list(rows)}, columns=list(columns), values=values)


def _labelled(table: Table) -> Proportions:
    name, axes = table.name, (table.labels[""], table.columns)
    rows, columns = ([at for at, each in enumerate(axis) if each not in headings.SUMMARY] for axis in axes)
    cell_types, samples = [axes[0][at] for at in rows], [axes[1][at] for at in columns]
    for names, what, limit in ((cell_types, "cell type", limits.CELL_TYPES), (samples, "sample", limits.SAMPLES)):
        if "" in names or not names:
            raise InputError(f"{name} has numbers without the name of a {what}. Name them, or remove them.")
        check_count(name, len(names), f"{what}s", limit)
        check_distinct(name, names, what)
    totals = [each for axis in axes for each in axis if each in headings.SUMMARY]
    notes = [*table.notes, *[f"Totals and means were left out: {listing(totals)}."] * bool(totals)]
    return Proportions(
        as_names(name, cell_types), as_names(name, samples), table.values[np.ix_(rows, columns)], tuple(notes)
    )


def _in_percent(name: str, found: Proportions) -> bool:
    above_one = found.values > 1 + 1e-6
    if not above_one.any():
        return False
    totals = np.nansum(found.values, axis=0)
    fractions = (totals > 0.5) & (totals < _WHOLE) & ~above_one.any(axis=0)
    if 2 * fractions.sum() >= len(totals) or (fractions.any() and np.median(totals) > 50):
        cell_type, sample = np.argwhere(above_one)[0]
        raise InputError(
            f"{name} looks like fractions in sample {str(found.samples[fractions][0])!r}, but has "
            f"{found.values[cell_type, sample]:.6g} for {str(found.cell_types[cell_type])!r} in sample "
            f"{str(found.samples[sample])!r}. Correct that, or set truth_units to 'percent' if all are."
        )
    return True


def _joined(name: str, found: Proportions, samples: Sequence[str] | Names) -> Proportions:
    wanted = np.asarray(samples, dtype=str)
    at = positions(wanted.tolist(), found.samples.tolist())
    if (at < 0).all():
        raise InputError(
            f"{name} has no sample in common with the bulk, whose samples are {listing(wanted, most=3)}. It names "
            f"{listing(found.samples, most=3)} on one side and {listing(found.cell_types, most=3)} on the other. "
            "Samples are joined by name, never by position: rename them."
        )
    notes = [f"{name} has no values for the samples {listing(wanted[at < 0])}."] if (at < 0).any() else []
    if respelled := [f"{a} as {b}" for a, b in zip(found.samples[at][at >= 0], wanted[at >= 0], strict=True) if a != b]:
        notes.append(f"Samples that the bulk spells differently were matched: {listing(respelled, most=3)}.")
    values = np.where(at >= 0, found.values[:, at], np.nan)
    return Proportions(found.cell_types, wanted, values, (*found.notes, *notes))
