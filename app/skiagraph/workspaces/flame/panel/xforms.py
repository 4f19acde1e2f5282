"""The list of xforms, and the numbers of the selected one."""

from PyQt6.QtGui import QIcon, QPixmap
from PyQt6.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from skiagraph.core.params import Slider
from skiagraph.flame.editing import edits
from skiagraph.flame.model import Flame
from skiagraph.ui.actions import action, button
from skiagraph.ui.controls import Choice, Form, NumberField, Section
from skiagraph.workspaces.flame.panel.colours import PaletteBar
from skiagraph.workspaces.flame.panel.matrix import MatrixEditor
from skiagraph.workspaces.flame.panel.picker import VariationPicker
from skiagraph.workspaces.flame.panel.selection import Selection
from skiagraph.workspaces.flame.panel.thumbnails import Sketcher
from skiagraph.workspaces.flame.panel.triangles import xform_colour
from skiagraph.workspaces.flame.panel.variations import VariationList
from skiagraph.workspaces.flame.panel.widgets import row, switch
from skiagraph.workspaces.flame.panel.xaos import XaosMatrix

_WEIGHTS = Slider(0.01, 100, log=True)  # they are relative, and in real flames far apart
_LINKING = "Add an xform that takes each point of this one, and is plotted in its place"


class XformEditor(QWidget):
    def __init__(self, selection: Selection, sketcher: Sketcher) -> None:
        super().__init__()
        self._selection, self._session = selection, selection.session
        self.choice = Choice()
        self.choice.setAccessibleName("Xform")
        self.choice.activated.connect(selection.choose)
        self.picker = VariationPicker(selection, sketcher, self)
        add = action(self, "Add an xform", self._add, symbol="add")
        self._copy = action(
            self, "Duplicate the xform", self._duplicate, "Duplicate this xform", symbol="copy"
        )
        self._drop = action(self, "Remove the xform", self._remove, "Remove this xform", symbol="remove")
        self._link = action(self, "Add a linked xform", self._add_linked, _LINKING, key="L")
        self._link.setIconText("Link")
        self.solo = switch(self, "Solo", selection.set_solo, "Look at this xform's points alone", key="S")
        tip = "See what each would do to this flame"
        self._vary = action(self, "Add a variation…", self.picker.ask, tip, key="V", symbol="add")
        self.final = QCheckBox("Use a final xform")
        self.final.setToolTip("<p>Applied to every point just before it is plotted, like a lens.</p>")
        self.final.clicked.connect(self._switch_final)
        self.form: QWidget = QWidget()
        self.variations = VariationList(selection)
        self.matrix, self.xaos = MatrixEditor(selection), XaosMatrix(selection)
        self._matrix_section, self._xaos_section = Section("Transform"), Section("Xaos")
        self._matrix_section.column.addWidget(self.matrix)
        self._xaos_section.column.addWidget(self.xaos)
        self.commands = [add, self._copy, self._link, self._drop, self.solo, self._vary]
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        for widget in (
            row(self.choice, *map(button, (add, self._copy, self._drop)), stretching=self.choice),
            row(self.final, button(self._link), button(self.solo), stretching=self.final),
            *(self.form, self.variations, row(button(self._vary, worded=True))),
            *(self._matrix_section, self._xaos_section),
        ):
            self._column.addWidget(widget)
        self._structure: object = None
        self._links: object = None  # what decides them
        selection.changed.connect(self._refresh)
        self._session.params_changed.connect(self._refresh)
        self._session.data_changed.connect(lambda: self.solo.setChecked(False))
        self._refresh()

    def _refresh(self) -> None:
        selection, flame = self._selection, self._selection.flame
        names = [[variation.name for variation in each.variations] for each in edits.all_xforms(flame)]
        structure = (names, len(flame.xforms), selection.index, flame.program)
        if structure != self._structure or not self.variations.fits:
            self._structure, self._links = structure, None
            self._rebuild(flame, names)
        if (xaos := [(xform.chaos, not xform.opacity) for xform in flame.xforms]) != self._links:
            self._links = xaos
            self._name_xforms(flame, names)
        for part in (self.variations, self.matrix, self.xaos):
            part.refresh()

    def _name_xforms(self, flame: Flame, names: list[list[str]]) -> None:
        after, count = {then: first for first, then in edits.links(flame).items()}, len(flame.xforms)
        for index, variations in enumerate(names):
            final = f"Final {index - count + 1}" if flame.further_finals else "Final"
            own = f"{index + 1}, after {after[index] + 1}" if index in after else index + 1
            self.choice.setItemText(index, f"{own if index < count else final}: {', '.join(variations):.60}")

    def _rebuild(self, flame: Flame, names: list[list[str]]) -> None:
        selection, count = self._selection, len(flame.xforms)
        self.choice.clear()
        for index in range(len(names)):
            swatch = QPixmap(10, 10)
            swatch.fill(xform_colour(flame, index))
            self.choice.addItem(QIcon(swatch), "")
        self.choice.setCurrentIndex(selection.index)
        self.final.setChecked(flame.final is not None)
        ordinary, jwildfire = bool(names) and not selection.is_final, flame.program == "jwildfire"
        fades = ordinary or (selection.index == count and not jwildfire)
        fields = (
            ["weight"] * ordinary + ["color", "color_speed"] + ["opacity"] * fades + ["animate"] * ordinary
        )
        self._swap("form", Form(self._session, fields, selection.route) if names else QWidget())
        if ordinary and isinstance(self.form, Form):
            self.form.controls["weight"].set_span(_WEIGHTS)
        if isinstance(self.form, Form) and (below := self.form.controls["color"].layout()):
            below.addWidget(PaletteBar(self._session))
        self._swap("variations", VariationList(selection))
        self._xaos_section.setVisible(count > 1)
        for part in (self._vary, self._matrix_section, self._drop):
            part.setEnabled(bool(names))
        self._link.setEnabled(ordinary)
        # Other programs draw only one final xform.
        self._copy.setEnabled(ordinary or (bool(names) and (jwildfire or len(flame.finals) > 1)))

    def _swap(self, attribute: str, new: QWidget) -> None:
        old = getattr(self, attribute)
        # Hiding a field with the focus commits its text, which was meant for what it used to show.
        for field in old.findChildren(NumberField):
            field.blockSignals(True)
        self._column.replaceWidget(old, new)
        old.hide()
        old.deleteLater()
        setattr(self, attribute, new)

    def _grow(self, flame: Flame, *, final: bool = False) -> None:
        self._session.set(flame=flame)
        self._selection.choose(len(edits.all_xforms(flame) if final else flame.xforms) - 1)

    def _add(self) -> None:
        flame = self._selection.flame
        self._grow(edits.with_xform(flame, edits.fresh_xform(len(flame.xforms))))

    def _add_linked(self) -> None:
        self._grow(edits.with_link(self._selection.flame, self._selection.index))

    def _duplicate(self) -> None:
        selection = self._selection
        self._grow(edits.with_copy(selection.flame, selection.index), final=selection.is_final)

    def _remove(self) -> None:
        self._session.set(flame=edits.without_xform(self._selection.flame, self._selection.index))

    def _switch_final(self, active: bool) -> None:
        self._session.set(flame=edits.with_final(self._selection.flame, active))
        if active:
            self._selection.choose(len(self._selection.flame.xforms))
