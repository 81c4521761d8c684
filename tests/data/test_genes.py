import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconvdb.data.genes import match_genes
from deconvdb.data.read import read_bulk, read_signature
from deconvdb.data.tables import Bulk
from deconvdb.errors import InputError
from tests.data.files import frame

SYMBOLS = ["CD3E", "HLA-DRA", "TP53"]
IDS = ["ENSG00000198851", "ENSG00000204287", "ENSG00000141510"]
BOTH = pd.DataFrame({"id": [f"{each}.7" for each in IDS], "symbol": SYMBOLS, "a": [100, 200, 300]})


def bulk_of(genes):
    return Bulk(np.array(genes), np.array(["a"]), 100 * np.arange(1, len(genes) + 1)[:, None])


def levels(bulk):
    return dict(zip(bulk.genes.tolist(), bulk.values[:, 0].tolist(), strict=True))


def test_a_bulk_that_needs_no_change_is_returned_itself():
    bulk = bulk_of([*SYMBOLS, "other"])
    assert match_genes(bulk, np.array([*SYMBOLS, "ZAP70"])) is bulk


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["Cd3e", "hla.dra", "Tp53"], SYMBOLS),
        ([f"{each}.12" for each in IDS], IDS),
        (IDS, [f"{each}.3" for each in IDS]),
        ([f"{symbol}|{n}" for n, symbol in enumerate(SYMBOLS)], SYMBOLS),
        ([f"{each}.2_{symbol}" for each, symbol in zip(IDS, SYMBOLS, strict=True)], SYMBOLS),
    ],
)
def test_matches_are_respelled_and_other_genes_kept(ours, theirs):
    bulk = bulk_of([*ours, "other"])
    before = levels(bulk)
    matched = match_genes(bulk, np.array(theirs))
    assert levels(matched) == dict(zip([*theirs, "other"], [100, 200, 300, 400], strict=True))
    assert "spells differently" in matched.notes[0]
    assert levels(bulk) == before


def test_an_exact_match_wins_and_a_doubtful_one_is_not_made():
    matched = match_genes(bulk_of(["A", "B", "a", "cc"]), np.array(["A", "B", "CC", "Cc"]))
    assert levels(matched) == {"A": 100, "B": 200, "a": 300, "cc": 400}


def test_the_suffix_of_a_symbol_is_no_version():
    assert "AC0001.2" in match_genes(bulk_of(["A", "B", "AC0001.2"]), np.array(["A", "B", "AC0001"])).genes


def test_either_files_other_identifiers_are_used():
    expected = dict(zip(SYMBOLS, [100, 200, 300], strict=True))
    assert levels(match_genes(read_bulk(BOTH), np.array(SYMBOLS))) == expected
    assert levels(read_bulk(BOTH, known_genes=SYMBOLS)) == levels(read_bulk(BOTH, gene_column="symbol")) == expected
    signature = read_signature(BOTH)
    assert levels(match_genes(bulk_of(SYMBOLS), signature.genes, signature.aliases)) == levels(read_bulk(BOTH))


def test_genes_without_a_symbol_keep_their_id_and_are_not_merged():
    bulk = read_bulk(BOTH.assign(symbol=["NA", "NA", "TP53"]), gene_column="symbol")
    assert levels(bulk) == {f"{IDS[0]}.7": 100, f"{IDS[1]}.7": 200, "TP53": 300}


@pytest.mark.parametrize("step", [1, -1])
def test_a_gene_map_in_either_direction(write, step):
    rows = [("id", "symbol"), (IDS[0], "CD3E"), (IDS[1], "NA"), (IDS[2], "TP53")]
    path = write("".join(",".join(row[::step]) + "\n" for row in rows), "map.csv")
    assert levels(read_bulk(BOTH[["id", "a"]], gene_map=path)) == {"CD3E": 100, f"{IDS[1]}.7": 200, "TP53": 300}
    with pytest.raises(InputError, match="has none of the genes"):
        read_bulk(frame([[100]]), gene_map=path)


def test_repeats_are_summed_copies_count_once_and_probes_are_averaged():
    assert levels(read_bulk(frame([[100], [50], [70], [70]], list("ABBB")))) == {"A": 100, "B": 120}
    probes = pd.DataFrame({"": ["1007_s_at", "1053_at"], "symbol": "DDR1", "a": [100, 300]})
    assert levels(match_genes(read_bulk(probes), np.array(["DDR1", "TP53"]))) == {"DDR1": 200}


@given(st.permutations(range(7)))
def test_the_order_of_rows_changes_no_digit(order):
    table = frame(np.random.default_rng(0).lognormal(5, 3, (7, 2)), list("AAAABBC"))
    np.testing.assert_array_equal(read_bulk(table.iloc[order]).values, read_bulk(table).values)


def test_dates_are_reported_and_left():
    genes = ["1-Mar", "Sep-02", "2021-09-07 00:00:00", "44256", "MARCH1", "SEPT9", "OCT4", "DEC1"]
    bulk = read_bulk(frame(np.full((8, 1), 100), genes))
    assert sorted(genes) == bulk.genes.tolist()
    assert "left as they are: '1-Mar', 'Sep-02', '2021-09-07 00:00:00', '44256'." in bulk.notes[0]


def test_report_1_too_little_overlap_gives_counts_examples_and_the_naming_scheme():
    bulk = bulk_of(["GENE0", *(f"ENSG{n:011}|{n}" for n in range(99))])
    with pytest.raises(InputError) as caught:
        match_genes(bulk, np.array([f"GENE{n}" for n in range(40)]))
    expected = ["1 of the bulk's 100", "reference's 40", "'ENSG00000000000|0'", "'GENE1'", "compound", "gene symbols"]
    assert [part for part in [*expected, "gene_map"] if part not in str(caught.value)] == []


def test_report_3_names_that_collide_are_merged_and_recorded(write):
    table = frame([[100], [20], [3]], ["KEEP", "OLD1", "OLD2"])
    assert read_bulk(table).notes == ()
    bulk = read_bulk(table, gene_map=write("OLD1\twithdrawn\nOLD2\twithdrawn\n"))
    assert levels(bulk) == {"KEEP": 100, "withdrawn": 23}
    assert "renamed 2 of 3" in bulk.notes[0]
    assert "summed" in bulk.notes[1]
    assert "'withdrawn'" in bulk.notes[1]
