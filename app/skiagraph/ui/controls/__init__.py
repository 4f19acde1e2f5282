"""Widgets made from a parameter model."""

from skiagraph.ui.controls.form import Choice, Control, Form
from skiagraph.ui.controls.number import NumberField, NumberSlider
from skiagraph.ui.controls.section import Section

__all__ = ["Choice", "Control", "Form", "NumberField", "NumberSlider", "Section"]
