"""The type, subject, condition and state of each cell, from the source's own columns or from a label table."""

import re
from dataclasses import dataclass

import numpy as np

from deconvdb import limits
from deconvdb.arrays import Mask, Names
from deconvdb.data import headings
from deconvdb.data.formats.sources import Source, describe, read_rows
from deconvdb.data.formats.table import Columns, as_names
from deconvdb.data.joins import positions
from deconvdb.data.name_tables import named_columns
from deconvdb.data.sizes import check_count
from deconvdb.errors import InputError, listing

# "None" and "ND" (non-diabetic) are labels here, though no numbers.
_UNLABELLED = ("", "NA", "N/A", "n/a", "nan", "NaN", "<NA>", "#N/A")
_MADE_UNIQUE = re.compile(r"(.+)(\.\d+|_duplicated_\d+)")


@dataclass(frozen=True)
class LabelColumns:
    """The headings that the user named. Each field is the option of the same name."""

    cell_type_column: str = "cell_type"
    subject_column: str | None = None
    condition_column: str | None = None
    state_column: str | None = None

    def headings(self) -> list[str]:
        """The columns of type, subject, condition and state, whether named or by default."""
        return [
            self.cell_type_column,
            self.subject_column or "subject",
            self.condition_column or "condition",
            self.state_column or "cell_state",
        ]


@dataclass(frozen=True)
class Labels:
    """One entry for each stored cell. The type of a cell that is left out is empty."""

    cell_types: Names
    subjects: Names | None
    conditions: Names | None
    states: Names | None
    notes: list[str]

    @property
    def kept(self) -> Mask:
        return self.cell_types != ""


def read_label_table(source: Source, wanted: LabelColumns) -> Columns:
    def is_header(row: list[str]) -> bool:
        return len(row) > 1 and headings.optional_heading(row, wanted.cell_type_column) is not None

    return named_columns(describe(source), read_rows(source), is_header)


def naming_column(names: list[str], table: Columns) -> tuple[str, int]:
    """The column of a label table that holds most of these names, and how many."""
    wanted = set(names)
    met = {heading: len(wanted.intersection(cells)) for heading, cells in table.items()}
    if not any(met.values()):
        distinct = {heading: cells for heading, cells in table.items() if 2 * len(set(cells)) > len(cells)}
        met |= {heading: int((positions(names, cells) >= 0).sum()) for heading, cells in distinct.items()}
    heading = max(met, key=met.__getitem__)
    return heading, met[heading]


def join_labels(name: str, names: list[str], table_name: str, table: Columns) -> Columns:
    """The label table's columns with a row for each of `names`, empty where it has none."""
    key, met = naming_column(names, table)
    if not met:
        raise InputError(
            f"{table_name} labels none of the cells of {name}, which are {listing(names, most=3)}. "
            f"Its first column has {listing(table[key], most=3)}. Cells are joined by name: rename them."
        )
    seen: dict[str, tuple[str, ...]] = {}
    for cell, row in zip(table[key], zip(*table.values(), strict=True), strict=True):
        if cell and seen.setdefault(cell, row) != row:
            raise InputError(f"{table_name} labels {cell!r} more than once, in different ways. Keep one row for it.")
    at = positions(names, table[key]).tolist()
    return {heading: [cells[row] if row >= 0 else "" for row in at] for heading, cells in table.items()}


def types_in_header(header: list[str]) -> list[str]:
    """A header less the suffixes that R, pandas and Polars add to names that repeat."""
    present = set(header)
    return [made[1] if (made := _MADE_UNIQUE.fullmatch(each)) and made[1] in present else each for each in header]


def choose_labels(name: str, columns: Columns, wanted: LabelColumns) -> Labels:
    """The labels in these columns. Cells without a type, or without a subject where others have one, are left out."""
    found: list[Names | None] = []
    for (option, named), heading in zip(vars(wanted).items(), wanted.headings(), strict=True):
        offered = filter(None, columns)
        present = (
            headings.find_heading(name, offered, named, option)
            if named
            else headings.optional_heading(offered, heading)
        )
        labels = np.array([]) if present is None else as_names(name, columns[present])
        labels = np.where(np.isin(labels, _UNLABELLED), "", labels) if len(labels) else labels
        if named and not labels.any():
            raise InputError(f"{name} has no labels in its column {present!r}. Set {option} to one that has.")
        found.append(labels if labels.any() else None)
    cell_types, subjects, conditions, states = found
    assert cell_types is not None
    check_count(name, len(np.unique(cell_types)), "cell types", limits.CELL_TYPES)

    notes = []
    if untyped := int((cell_types == "").sum()):
        notes.append(f"{untyped:,} of {len(cell_types):,} cells or columns have no cell type, and were left out.")
    if subjects is not None and (lost := (subjects == "") & (cell_types != "")).any():
        if emptied := set(cell_types[lost]) - set(cell_types[~lost]):
            raise InputError(f"{name} has no subject for any cell of {listing(sorted(emptied))}. Fill in the subjects.")
        notes.append(f"{lost.sum():,} cells have no subject, and were left out.")
        cell_types = np.where(lost, "", cell_types)
    if states is not None:
        states = np.where(states == "", cell_types, states)
    return Labels(cell_types, subjects, conditions, states, notes)
