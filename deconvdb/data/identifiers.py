"""Gene identifiers: which spellings are one gene, which scheme a list follows, and how repeats are merged."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from deconvdb.arrays import Floats, Index, Names
from deconvdb.errors import listing

PROBES = "array probe ids"
SYMBOLS = "gene symbols"

_ENSEMBL = re.compile(r"(ENS[A-Z]{0,4}[GT]\d+|[NX][MR]_\d+)(?:\.\d+(?:_\d+)?)?(?:_PAR_Y)?")
_COMPOUND = re.compile(r"(ENS[A-Z]*G\d+(?:\.\d+)?)[_:; -]+(?!PAR_Y)([A-Za-z].*)|(.+?)[_:; -]+(ENS[A-Z]*G[\d.]+)")
_SCHEMES = {
    "compound identifiers": re.compile(rf".+\|.*|{_COMPOUND.pattern}"),
    "human Ensembl gene ids": re.compile(r"ENSG\d.*", re.IGNORECASE),
    "mouse Ensembl gene ids": re.compile(r"ENSMUSG\d.*", re.IGNORECASE),
    "Ensembl gene ids": re.compile(r"ENS[A-Z]+G\d.*", re.IGNORECASE),
    "transcript ids": re.compile(r"ENS[A-Z]*T\d{6}.*|[NX][MR]_\d.*", re.IGNORECASE),
    PROBES: re.compile(r".+_[as]t|ILMN_\d+|A_\d+_P\d+|\d{7,8}"),
    "numbers, perhaps Entrez ids": re.compile(r"\d+"),
}
_FAMILIES = re.compile(
    r"(RP[LS]|ZNF|SLC|TMEM|FAM|CCL|CXCL|TNFR?SF|NDUF[ABS]|ATP|KRT|MMP|COL|LINC|MS4A|S100A|ABC[A-G])\d.*"
    r"|HLA[-.].+|GZM[ABHKM]|ACTB|GAPDH|B2M",
    re.IGNORECASE,
)
_MONTH = "(Feb|Mar|Mrz|Mär|Apr|Sep|Sept|Oct|Okt|Nov|Dec|Dez)"
_DATE = re.compile(
    rf"\d\d?[-. ]+{_MONTH}([-. ]+\d+)?|{_MONTH}[- ]\d\d?|\d{{4}}-\d\d-\d\d([ T].*)?|\d\d?[./]\d\d?[./]\d{{2,4}}"
    r"|(3[6-9]|4\d)\d{3}"
)
_SAMPLED = 500
_STRIP = 128


def spelling(gene: str) -> str:
    """What all spellings of one identifier share: no case, no version, and one mark for those that R swaps."""
    gene = gene.upper()
    if versioned := _ENSEMBL.fullmatch(gene):
        return versioned[1]
    return gene.replace(".", "-").replace("_", "-")


def parts(gene: str) -> list[str]:
    """The identifiers within a compound one such as TP53|7157 or ENSG00000141510_TP53."""
    if "|" in gene:
        return [part.strip() for part in gene.split("|") if part.strip()]
    compound = _COMPOUND.fullmatch(gene) if "ENS" in gene else None
    return [part for part in compound.groups() if part] if compound else []


def scheme(genes: Sequence[str] | Names) -> str:
    """The kind of identifier that most of these are, in words."""
    kinds = Counter(
        next((kind for kind, pattern in _SCHEMES.items() if pattern.fullmatch(gene)), SYMBOLS) for gene in _some(genes)
    )
    return kinds.most_common(1)[0][0] if kinds else SYMBOLS


def gene_likeness(names: Sequence[str]) -> int:
    """How many of these are database identifiers, or symbols of the large gene families."""
    patterns = [_FAMILIES, *(pattern for kind, pattern in _SCHEMES.items() if "Ensembl" in kind or kind == PROBES)]
    some = [name for name in _some(names) if not name.isdecimal()]
    return sum(any(pattern.fullmatch(name) for pattern in patterns) for name in some)


def _some(genes: Sequence[str] | Names) -> Iterable[str]:
    return genes[:: len(genes) // _SAMPLED + 1]


def date_notes(genes: Sequence[str]) -> list[str]:
    """A note on symbols that a spreadsheet turned into dates, or into the numbers of days."""
    dates = list(filter(_DATE.fullmatch, genes)) if scheme(genes) == SYMBOLS else []
    if not dates:
        return []
    return [
        f"Gene names that a spreadsheet seems to have turned into dates were left as they are: {listing(dates)}. "
        "They were probably symbols such as MARCH1 and SEPT2; gene_map can restore them."
    ]


def merge_rows(genes: Names, values: Floats, probes: bool) -> tuple[Names, Floats, list[str]]:
    """One row for each distinct gene, sorted, with a note on any that were merged. `values` is overwritten.

    Exact copies of a row count once. Other rows of one gene are summed, or averaged if they are array
    `probes`, each of which measures the whole gene.
    """
    order = np.argsort(genes, kind="stable")
    genes = genes[order]
    starts = np.flatnonzero(np.append(True, genes[1:] != genes[:-1]))
    sizes = np.diff(starts, append=len(genes))
    repeated = sizes > 1
    for start, size in zip(starts[repeated], sizes[repeated], strict=True):
        distinct = {row.tobytes(): row for row in values[order[start : start + size]]}
        values[order[start]] = sum(distinct[key] for key in sorted(distinct)) / (len(distinct) if probes else 1)
    rule = "averaged, being array probes" if probes else "summed"
    note = (
        f"The rows of each repeated gene were {rule}, exact copies counting once: {listing(genes[starts[repeated]])}."
    )
    return genes[starts], keep_rows(values, order[starts]), [note] if repeated.any() else []


def keep_rows(values: Floats, rows: Index) -> Floats:
    """`values[rows]` in the memory of `values`, so that a cohort is never held twice."""
    if len(rows) == len(values) and (np.diff(rows) > 0).all():
        return values
    for start in range(0, values.shape[1], _STRIP):
        strip = values[:, start : start + _STRIP]
        strip[: len(rows)] = strip[rows]
    return values[: len(rows)]
