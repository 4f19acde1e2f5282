"""The selected xform's variations and their parameters."""

import math
from collections.abc import Iterator
from functools import partial

from PyQt6.QtWidgets import QVBoxLayout, QWidget

from skiagraph.core.params import Slider
from skiagraph.flame.editing.varying import heeds_var_color, without_variation
from skiagraph.flame.model import Variation
from skiagraph.flame.variations import Kind, find
from skiagraph.ui.actions import action, button
from skiagraph.ui.controls import Control, Section
from skiagraph.workspaces.flame.panel.selection import Selection
from skiagraph.workspaces.flame.panel.widgets import number_control, row

_UNFOLDED = 6  # parameters, at most


def _span(kind: Kind, key: str, value: float) -> Slider:
    wide = key in kind.whole or "freq" in key
    reach = max(12 if wide else 3, 2 * abs(kind.defaults[key]), math.ceil(abs(value)))
    return Slider(0 if key in kind.modes else -reach, reach)


class VariationList(QWidget):
    """Built for one set of variations; the xform editor makes another when that changes."""

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self.controls: dict[tuple[int, str], Control] = {}
        """By the variation's place and the parameter's name, which is empty for the amount."""
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        for place, variation in enumerate(self._variations):
            self._add_controls(place, variation)
        self.direct_colour = number_control(
            selection.session,
            "Direct colour",
            "How much say the variations have in a point's colour.",
            Slider(0, 1),
            1 if selection.flame.program == "jwildfire" else 1.0,  # whose files say only yes or no
            lambda value: selection.set(var_color=value),
        )
        self._column.addWidget(self.direct_colour)

    @property
    def _variations(self) -> tuple[Variation, ...]:
        return self._selection.xform.variations if self._selection.xform else ()

    def _add_controls(self, place: int, variation: Variation) -> None:
        name, session = variation.name[:30], self._selection.session
        kind = find(variation.name, session.params.flame.program)
        label = name if kind else f"{name} (not drawn)"
        amount = number_control(
            session, label, f"The amount of {name}.", Slider(-2, 2), 1.0, partial(self._change, place, "")
        )
        remove = action(amount, f"Remove {name}", partial(self._remove, place), symbol="remove")
        self.controls[place, ""] = amount
        self._column.addWidget(row(amount, button(remove), stretching=amount))
        if not kind:
            return
        column = self._column
        if len(kind.defaults) > _UNFOLDED:
            section = Section(f"{len(kind.defaults)} parameters")
            section.setContentsMargins(12, 0, 0, 0)
            self._column.addWidget(section)
            column = section.column
        for key, default in kind.defaults.items():
            value = dict(variation.parameters).get(key, default)
            # A fraction that came in a file is shown as it is.
            reset = int(default) if key in kind.whole and not value % 1 and not default % 1 else default
            change = partial(self._change, place, key)
            control = number_control(session, key, f"{name}_{key}", _span(kind, key, value), reset, change)
            control.setContentsMargins(16, 0, 0, 0)
            self.controls[place, key] = control
            column.addWidget(control)

    def _change(self, place: int, key: str, value: float) -> None:
        variations, selection = list(self._variations), self._selection
        old = variations[place]
        kind = find(old.name, selection.flame.program)
        value = round(value) if kind and key in kind.whole and selection.session.dragging else value
        variations[place] = old.with_parameter(key, value) if key else old.replace(weight=value)
        selection.set(variations=tuple(variations))

    def _remove(self, place: int) -> None:
        if xform := self._selection.xform:
            self._selection.set(**dict(without_variation(xform, place)))

    def _values(self) -> Iterator[tuple[Control, float]]:
        variations = self._variations
        for (place, key), control in self.controls.items():
            given = dict(variations[place].parameters)
            yield control, given.get(key, control.spec.default) if key else variations[place].weight

    @property
    def fits(self) -> bool:
        """Whether its controls can show the values."""
        return not any(control.spec.kind == "int" and value % 1 for control, value in self._values())

    def refresh(self) -> None:
        for control, value in self._values():
            control.show_value(value)
        xform = self._selection.xform
        self.direct_colour.setVisible(bool(xform and heeds_var_color(xform, self._selection.flame.program)))
        self.direct_colour.show_value(xform.var_color if xform else 1)
