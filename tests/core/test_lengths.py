import pytest

from skiagraph.core.errors import ParameterError
from skiagraph.core.lengths import length_text, lengths_text, parse_length, unit_for


@pytest.mark.parametrize("text", ["0.4um", "0.4 µm", ".4μm", "400nm", "4e-4", "0.0004MM", "4e-5cm", "4e-7m"])
def test_a_length_is_the_same_in_any_unit(text):
    assert parse_length(text) == 0.0004


def test_areas_and_volumes_need_their_power():
    assert parse_length("50um3", 3) == parse_length("50 µm³", 3) == parse_length("50um^3", 3) == 5e-8
    assert parse_length("2cm2", 2) == 200
    for text, power in [("50um", 3), ("50um3", 1), ("um", 1), ("4 feet", 1), ("nan", 1), ("1e999", 1)]:
        with pytest.raises(ParameterError):
            parse_length(text, power)


def test_lengths_show_in_the_unit_that_suits_them():
    shown = [length_text(mm) for mm in (0.004407, 0.5, 0, -1.2e-6, 1800, 25_000)]
    assert shown == ["4.407 µm", "0.5 mm", "0 mm", "-1.2 nm", "1800 mm", "25 m"]
    assert length_text(5.2345e-5, 3) == "52345 µm³"
    assert lengths_text([0.0002, 0.0002, 0.0008]) == "0.2 × 0.2 × 0.8 µm"
    assert unit_for(0.0002, 2) == ("µm²", 1e-6)
