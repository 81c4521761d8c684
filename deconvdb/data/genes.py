"""Match the genes of a bulk table to those of a reference."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from deconvdb.arrays import Names
from deconvdb.data.identifiers import PROBES, SYMBOLS, merge_rows, parts, scheme, spelling
from deconvdb.data.tables import Aliases, Bulk, shared_genes
from deconvdb.errors import InputError, listing

# Of the shorter list, this share must match, and this many genes or else half.
_LEAST_SHARE = 0.05
_LEAST_GENES = 10


def match_genes(bulk: Bulk, genes: Names, aliases: Aliases = ()) -> Bulk:
    """The bulk with all its genes, those that match `genes` respelled as there. `aliases` belong to `genes`.

    A gene that both spell alike is never touched. The rest match across letter case and versions, and then
    through the other identifiers of either side. A name that fits several of `genes` matches none.
    """
    genes = np.asarray(genes, dtype=str)
    genes = genes if (genes[:-1] < genes[1:]).all() else np.unique(genes)
    ours, theirs = shared_genes(bulk.genes, genes)
    found: dict[str, str] = {}
    if len(ours) < min(len(bulk.genes), len(genes)):
        found = _respell(np.delete(bulk.genes, ours).tolist(), bulk.aliases, np.delete(genes, theirs).tolist(), aliases)
    _check_overlap(bulk.genes, genes, len(ours) + len(set(found.values())))
    if not found:
        return bulk

    renamed = np.array([found.get(gene, gene) for gene in bulk.genes.tolist()])
    names, values, merged = merge_rows(renamed, bulk.values.copy(), scheme(bulk.genes) == PROBES)
    examples = listing((f"{old} as {new}" for old, new in found.items()), most=3)
    note = f"Genes that the reference spells differently were matched: {examples}."
    carried = [(found.get(gene, gene), other) for gene, other in bulk.aliases]
    carried += [(new, old) for old, new in found.items()]
    return replace(bulk, genes=names, values=values, notes=(*bulk.notes, note, *merged), aliases=tuple(carried))


def _respell(ours: list[str], our_aliases: Aliases, theirs: list[str], their_aliases: Aliases) -> dict[str, str]:
    """For each of our genes that has a match, their name of it. Nearer kinds of match go first."""
    own, other = [(gene, gene) for gene in ours], [(gene, gene) for gene in theirs]
    more, their_more = _other_names(ours, our_aliases), _other_names(theirs, their_aliases)
    found: dict[str, str] = {}
    for asked, offered in ((own, other), (more, other), (own, their_more), (more, their_more)):
        if not asked or not offered:
            continue
        taken = set(found.values())
        by_spelling = _unambiguous((spelling(name), gene) for gene, name in offered if gene not in taken)
        for gene, name in asked:
            if gene not in found and (match := by_spelling.get(spelling(name))):
                found[gene] = match
    return found


def _other_names(genes: list[str], aliases: Aliases) -> list[tuple[str, str]]:
    wanted = set(genes)
    return [pair for pair in aliases if pair[0] in wanted] + [(gene, part) for gene in genes for part in parts(gene)]


def _unambiguous(pairs: Iterable[tuple[str, str]]) -> dict[str, str | None]:
    """Each key's value, or None if it has several."""
    found: dict[str, str | None] = {}
    for key, value in pairs:
        found[key] = value if found.get(key, value) == value else None
    return found


def _check_overlap(ours: Names, theirs: Names, shared: int) -> None:
    fewer = min(len(ours), len(theirs))
    if shared and shared >= max(_LEAST_SHARE * fewer, min(_LEAST_GENES, fewer / 2)):
        return
    kind, their_kind = scheme(ours), scheme(theirs)
    if kind != their_kind:
        cause = f"The bulk seems to use {kind}, and the reference {their_kind}"
    elif kind == SYMBOLS:
        cause = "They may come from different species, or one may be cut short or name its genes in another column"
    else:
        cause = f"Both seem to use {kind}, so they may come from different species, platforms or annotations"
    raise InputError(
        f"The bulk and the reference share too few genes: {shared:,} of the bulk's {len(ours):,} "
        f"({_examples(ours, theirs)}) and the reference's {len(theirs):,} ({_examples(theirs, ours)}). {cause}. "
        "Set gene_column to a column with the other's identifiers, or gene_map to a table that translates them."
    )


def _examples(genes: Names, others: Names) -> str:
    unmatched = np.setdiff1d(genes, others)
    return "such as " + listing(unmatched[:: len(unmatched) // 3 + 1])
