"""What the heading of a column says about its contents. Case, spaces and punctuation are ignored."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from deconvdb.errors import InputError, nearest

_PUNCTUATION = re.compile(r"[\W_]+")


def plain(heading: str) -> str:
    return _PUNCTUATION.sub("", heading.casefold())


@dataclass(frozen=True)
class Headings:
    """The headings that match a pattern."""

    pattern: str

    def __contains__(self, heading: str) -> bool:
        return re.fullmatch(self.pattern, plain(heading)) is not None

    def first(self, headings: Iterable[str]) -> str | None:
        return next((heading for heading in headings if heading in self), None)


GENE = Headings(
    r"(?=.)(ensembl|entrez|hgnc|mgi|hugo|external|ncbi|official|marker)?(genes?|features?|transcript|probes?|probeset)?"
    r"(stable)?(symbols?|names?|ids?|idversion)?|markers|idref|targetid|trackingid|genesinput|rownames"
    r"|(genes?)?(ids?)?(entrez|ensembl|refseq)(gene)?(ids?)?"
)
SAMPLE = Headings(r"(sample|mixture|patient|donor|subject|cell|barcode)s?(ids?|names?|barcodes?)?")
CELL_TYPE = Headings(r"cell(types?|class|population)|types?|clusters?|labels?|group|annotation|population")
SAMPLE_TRAIT = Headings(r"units?|conditions?|treatment|status|diagnosis|class|batch|sex|tissue|replicate")
ROW_NUMBER = Headings(r"index|rowid|unnamed0|indexlevel0")
POSITION = Headings(r"(gene|tx)?(start|end|stop)(pos|position|bp)?")
LOCUS = Headings(r"chr|chrom|chromosome(scaffold)?(name)?|seqnames?|strand")
ANNOTATION = Headings(
    r"(gene|transcript|exon|eff|effective)?(length|width)(bp)?|(gene|eff)?len|gccontent|percentgc|gweight|taxid|(gene)?(bio)?type"
    r"|(gene)?description|notes?|comments?|basemean|log2?f(c|oldchange)|lfcse|pval(ue)?|padj|fdr"
)
SUMMARY = Headings(r"(grand)?totals?|sum|mean|average")


def find_heading(name: str, headings: Iterable[str], wanted: str, option: str) -> str:
    """The heading that an option names."""
    headings = list(headings)
    found = wanted if wanted in headings else optional_heading(headings, wanted)
    if found is None:
        raise InputError(
            f"{name} has no column {wanted!r}: set {option} to one that it has. {nearest(wanted, headings)}"
        )
    return found


def optional_heading(headings: Iterable[str], wanted: str) -> str | None:
    """The heading that is `wanted` but for case and punctuation, if there is one."""
    alike = [heading for heading in headings if plain(heading) == plain(wanted)]
    return wanted if wanted in alike else next(iter(alike), None)
