import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from PIL import Image

from deconvdb.errors import InputError
from deconvdb.report.colours import PALETTE, assign_colours
from deconvdb.report.shares import plot_shares


@pytest.mark.parametrize("samples", [1, 12, 3000])
def test_the_area_of_a_colour_is_its_share(tmp_path, samples):
    values = np.tile([[0.75], [0.25]], samples)
    values[:, 5::6] = np.nan
    plot_shares([f"s{number}" for number in range(samples)], ["B", "T"], values, tmp_path / "plot.PNG", "Cell share")
    pixels = np.asarray(Image.open(tmp_path / "plot.PNG").convert("RGB")) / 255
    first, second = (np.isclose(pixels, to_rgb(colour)).all(axis=2).sum() for colour in PALETTE[:2])
    assert first / second == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(("name", "start"), [("plot.svg", b"<?xml"), ("plot.pdf", b"%PDF")])
@pytest.mark.parametrize("values", [[[-2.0, 1.0], [5.0, 0.0]], np.full((2, 2), np.nan)])
def test_formats_with_negative_scores_or_no_estimate(tmp_path, name, start, values):
    plot_shares(np.array(["x", "y"]), np.array(["$\\frac$", "T"]), np.array(values), tmp_path / name, "Score")
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(("name", "message"), [("plot.doc", "End its name in"), ("file/plot.png", "Cannot write")])
def test_bad_paths(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        plot_shares(["x"], ["B"], np.ones((1, 1)), tmp_path / name, "Cell share")


@given(st.lists(st.lists(st.sampled_from("abcdefghijklmnopqrstuvwxyz"), unique=True), max_size=6))
def test_types_that_meet_differ_in_colour(groups):
    colours = assign_colours(groups)
    for group in groups:
        assert len({colours[name] for name in group}) == len(group)
