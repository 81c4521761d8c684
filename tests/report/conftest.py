import pytest

from tests.report.handmade import Handmade


@pytest.fixture
def catalog(tmp_path):
    return Handmade(tmp_path / "db")
