"""Name the genes of a source: choose among its identifier columns, apply a mapping, and drop what is no gene."""

import re
from dataclasses import dataclass

import numpy as np

from deconvdb import limits
from deconvdb.arrays import Index, Names
from deconvdb.data import headings
from deconvdb.data.formats.layout import column
from deconvdb.data.formats.numbers import is_missing
from deconvdb.data.formats.sources import Source, describe, read_rows
from deconvdb.data.formats.table import Columns, as_names, is_numbering
from deconvdb.data.identifiers import PROBES, date_notes, scheme, spelling
from deconvdb.data.sizes import check_count
from deconvdb.data.tables import Aliases
from deconvdb.errors import InputError, listing

# The counters of HTSeq (old and new) and STAR, and a spreadsheet's total.
_NOT_A_GENE = re.compile(
    r"_*(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|((grand )?totals?|sum|mean|average):?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class GeneNames:
    """The stored `rows` that are genes, and the name of each, from `column`. Names may repeat."""

    rows: Index
    genes: Names
    column: str
    aliases: Aliases
    probes: bool
    notes: list[str]


def name_genes(
    name: str, labels: Columns, gene_column: str | None, gene_map: Source | None, known: set[str] | None = None
) -> GeneNames:
    """`known` holds the spellings of the reference's genes."""
    columns = identifier_columns(labels)
    first = next(iter(columns))
    if gene_column is not None:
        chosen = headings.find_heading(name, labels, gene_column, "gene_column")
    elif known and len(columns) > 1 and gene_map is None:
        chosen = max(columns, key=lambda heading: overlap(columns[heading], known))
    else:
        chosen = first
    _refuse_long_form(name, labels, chosen)
    notes = [f"Genes are named by the column {chosen!r}."] if len(columns) > 1 and chosen else []
    genes = list(labels[chosen])
    if chosen != first:
        genes = [gene or other for gene, other in zip(_without_placeholders(genes), columns[first], strict=True)]
    probes = scheme(columns[first]) == PROBES or headings.plain(first).startswith(("idref", "probe"))
    others = [_without_placeholders(cells) for heading, cells in columns.items() if heading != chosen]
    if gene_map is not None:
        mapped, note = _apply_map(name, genes, others, gene_map)
        genes, others, notes = mapped, [genes, *others], [*notes, note]

    counters = {gene: None for gene in genes if _NOT_A_GENE.fullmatch(gene)}
    rows = [at for at, gene in enumerate(genes) if gene and gene not in counters]
    if not rows:
        raise InputError(f"{name} names no gene in its column {chosen!r}. Set gene_column to the one that does.")
    check_count(name, len(rows), "genes", limits.GENES)
    if counters:
        notes.append(f"Counters and totals are not genes, and were left out: {listing(counters)}.")
    if unnamed := genes.count(""):
        notes.append(f"Rows without a gene name were left out: {unnamed:,}.")
    aliases = {(genes[at], cells[at]): None for cells in others for at in rows if cells[at] not in ("", genes[at])}
    kept = [genes[at] for at in rows]
    return GeneNames(np.array(rows), as_names(name, kept), chosen, tuple(aliases), probes, notes + date_notes(kept))


def identifier_columns(labels: Columns) -> Columns:
    """The columns that may name the rows, the likeliest first."""

    def unlikeliness(heading: str) -> int:
        cells = labels[heading]
        if any(heading in kind for kind in (headings.POSITION, headings.LOCUS, headings.ROW_NUMBER)):
            return 4
        if is_numbering(cells) and heading not in headings.GENE and heading not in headings.SAMPLE:
            return 4
        if not heading and all(cell.isdecimal() and len(cell) < 6 for cell in cells):
            return 3  # What is left of the row numbers of a filtered frame.
        if heading in headings.ANNOTATION:
            return 2 if "description" in heading.lower() else 4
        if heading in headings.GENE or not heading:
            return 0
        return 1 if 4 * len(set(cells)) > len(cells) + 3 else 3

    ranks = {heading: unlikeliness(heading) for heading in labels}
    ranked = sorted(labels, key=ranks.__getitem__)
    return {heading: labels[heading] for heading in ranked if ranks[heading] < 3 or heading == ranked[0]}


def overlap(names: list[str], known: set[str]) -> int:
    return len(known.intersection(map(spelling, names)))


def _without_placeholders(cells: list[str]) -> list[str]:
    """A second identifier column, with blanks where it says that a gene has no such name."""
    return ["" if is_missing(cell) else cell for cell in cells]


def _refuse_long_form(name: str, labels: Columns, chosen: str) -> None:
    """A row for each gene and sample would otherwise be summed into one sample."""
    genes = labels[chosen]
    distinct = len(set(genes))
    if 1 < distinct <= len(genes) / 2:
        for heading, cells in labels.items():
            crossed = 1 < (groups := len(set(cells))) < len(cells) and 0.9 * groups * distinct <= len(cells)
            if crossed and len(set(zip(genes, cells, strict=True))) == len(cells):
                raise InputError(
                    f"{name} has a row for each pair of {chosen!r} and {heading!r}. "
                    "Pivot it to one row for each gene and one column for each sample or cell type."
                )


def _apply_map(name: str, genes: list[str], others: list[list[str]], gene_map: Source) -> tuple[list[str], str]:
    """The genes under their new names, and a note. Either column of the map may hold the old ones."""
    rows = [row for row in read_rows(gene_map) if len(row) > 1]
    width = max(map(len, rows), default=0)
    columns = [column(rows, at) for at in range(width)]
    columns = columns[1:] if width == 3 and is_numbering(columns[0][1:]) else columns
    if len(columns) != 2:
        raise InputError(f"gene_map {describe(gene_map)} must have two columns: the present names, and those to use.")
    pairs = [(old, new) for old, new in zip(*columns, strict=True) if not is_missing(old) and not is_missing(new)]
    # Reversed, so that the first of several entries for a gene wins.
    tables = [{spelling(pair[at]): pair[1 - at] for pair in reversed(pairs)} for at in (0, 1)]
    tries = [
        [table.get(key) for key in keys]
        for cells in (genes, *others)
        if (keys := list(map(spelling, cells)))
        for table in tables
    ]
    mapped = min(tries, key=lambda found: found.count(None))
    if not any(mapped):
        raise InputError(
            f"gene_map {describe(gene_map)} has none of the genes of {name}, such as {listing(genes[:3])}. "
            f"Its columns hold {listing(columns[0][:3])} and {listing(columns[1][:3])}."
        )
    note = f"gene_map renamed {len(genes) - mapped.count(None):,} of {len(genes):,} genes; any others keep their names."
    return [new or old for new, old in zip(mapped, genes, strict=True)], note
