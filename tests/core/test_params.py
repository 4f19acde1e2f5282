from typing import Annotated, Literal

import pytest
from pydantic import Field

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Group, Look, Params, Slider, Unit, get_in, replace_in, specs


class Lamp(Params):
    height_m: Annotated[float, Field(ge=0, le=10), Unit("m")] = 2
    """Above the
    ground."""
    power: Annotated[float, Field(gt=0), Slider(1, 100, log=True)] | None = None
    place: Annotated[tuple[float, float], Group("Place")] = (0, 0)
    tint: Annotated[Literal["warm", "cold"], Look()] = "warm"


class Street(Params):
    lamps: tuple[Lamp, ...] = (Lamp(), Lamp())


def test_a_field_declares_its_control():
    height, power, place, tint = specs(Lamp).values()
    assert (height.label, height.unit, height.help, height.slider) == (
        "Height",
        "m",
        "Above the ground.",
        Slider(0, 10),
    )
    assert (power.kind, power.optional, power.low, power.slider.log) == ("float", True, 0, True)
    assert (place.kind, place.item_types, place.group) == ("vector", (float, float), "Place")
    assert tint.choices == ("warm", "cold")
    assert specs(Street)["lamps"].kind == "custom"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"height_m": 11}, "height_m cannot be 11: it should be less than or equal to 10."),
        ({"power": float("nan")}, "power cannot be nan"),
        ({"colour": 1}, "There is no parameter 'colour'."),
    ],
)
def test_a_bad_value_is_refused_in_one_line(change, message):
    with pytest.raises(ParameterError) as caught:
        Lamp().replace(**change)
    assert str(caught.value).startswith(message)
    assert "\n" not in str(caught.value)


def test_only_looks_leave_the_rendering_alone():
    assert Lamp().renders_like(Lamp(tint="cold"))
    assert not Lamp().renders_like(Lamp(height_m=3))


def test_a_nested_value_is_replaced_in_a_copy():
    street = Street()
    changed = replace_in(street, ("lamps", 1), {"height_m": 7})
    assert [lamp.height_m for lamp in changed.lamps] == [2, 7]
    assert get_in(street, ("lamps", 1, "height_m")) == 2
