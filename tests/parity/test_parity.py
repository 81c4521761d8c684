import pytest

from tests.parity.case import all_cases


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_agrees_with_the_original(case):
    assert case.difference(*case.run()) <= case.tolerance
