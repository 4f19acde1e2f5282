"""Choosing a variation by what it would do to the flame on view."""

import html
import inspect
from functools import cache, partial

from PyQt6.QtCore import QModelIndex, QPoint, QSize, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QDialog, QLabel, QLineEdit, QVBoxLayout, QWidget

from skiagraph.flame.editing.edits import all_xforms, replacing_xform
from skiagraph.flame.editing.varying import Placing, is_summed, offered, with_variation
from skiagraph.flame.model import Flame
from skiagraph.flame.variations import Kind
from skiagraph.ui.controls import Choice, NumberField
from skiagraph.ui.dialogs import ok_or_cancel
from skiagraph.workspaces.flame.panel.gallery import Exhibit, Gallery
from skiagraph.workspaces.flame.panel.selection import Selection
from skiagraph.workspaces.flame.panel.thumbnails import Sketcher
from skiagraph.workspaces.flame.panel.widgets import row

_THUMBNAIL = QSize(128, 80)
_MARGIN = QPoint(8, 64)
_PLACINGS: dict[Placing, str] = {
    "instead": "In place of the others",
    "beside": "Added to the others",
    "pre": "Before the others (pre_)",
    "post": "After the others (post_)",
}


@cache
def _about(kind: Kind) -> str:
    summary = " ".join((inspect.getdoc(kind.function) or "").split("\n\n")[0].split())
    return kind.name + f", by {kind.author}" * bool(kind.author) + f": {summary}" * bool(summary)


def _exhibit(flame: Flame, index: int, instead: bool, amount: float, kind: Kind) -> Exhibit:
    xform = with_variation(all_xforms(flame)[index], kind, flame.program, amount, instead=instead)
    return Exhibit(kind.name, f"<p>{html.escape(_about(kind))}</p>", replacing_xform(flame, index, xform))


class VariationPicker(QDialog):
    def __init__(self, selection: Selection, sketcher: Sketcher, parent: QWidget) -> None:
        super().__init__(parent)
        self._selection = selection
        self._offered: list[Kind] = []
        self.search = QLineEdit()
        self.search.setAccessibleName("Search")
        self.search.setPlaceholderText("Search names, authors and descriptions")
        self.search.setClearButtonEnabled(True)
        self.search.textEdited.connect(self._typed)
        self.family, self.placing = Choice(), Choice()
        self.family.setAccessibleName("Family")
        self.family.activated.connect(self._filter)
        self.placing.setAccessibleName("Where it goes")
        self.placing.setMinimumContentsLength(18)
        self.placing.addItems(_PLACINGS.values())
        self.placing.activated.connect(self._offer)
        self.amount = NumberField(None, None)
        self.amount.setAccessibleName("Amount")
        self.amount.setSingleStep(0.1)
        self.amount.valueChanged.connect(self._vary)
        self.gallery = Gallery(sketcher, _THUMBNAIL, partial(_exhibit, Flame(), 0, False, 1))
        self.gallery.setAccessibleName("Variations")
        self.gallery.doubleClicked.connect(self.accept)
        if current := self.gallery.selectionModel():
            current.currentChanged.connect(self._describe)
        self.about = QLabel()
        self.about.setTextFormat(Qt.TextFormat.PlainText)
        self.about.setWordWrap(True)
        layout = QVBoxLayout(self)
        layout.addWidget(self.search)
        layout.addWidget(row(self.family, self.placing, stretching=self.family))
        layout.addWidget(self.gallery, 1)
        layout.addWidget(self.about)
        buttons = ok_or_cancel(self)
        layout.addWidget(row(QLabel("Amount "), self.amount, buttons, stretching=buttons))
        selection.session.params_changed.connect(self._give_up)
        self.resize(3 * self.gallery.gridSize().width() + 46, 4 * self.gallery.gridSize().height() + 180)

    def _give_up(self) -> None:
        """Work that began before it was opened may bring another flame."""
        if self.isVisible():
            self.reject()

    def ask(self) -> None:
        selection = self._selection
        if not (xform := selection.xform):
            return
        selection.session.set_playing(False)
        self.setWindowTitle(f"A variation for {selection.title(selection.index).lower()}")
        summed = {used.name for used in xform.variations if is_summed(used, selection.flame.program)}
        self.placing.setCurrentIndex(0 if summed <= {"linear", "linear3D"} else 1)
        self.amount.show_value(1)
        self.search.clear()
        self.search.setFocus()
        self._offer()
        if (panel := self.parentWidget()) and (window := panel.window()):
            # Over the controls, since in the middle it would hide the picture that it tries things on.
            self.move(window.geometry().bottomRight() - self.rect().bottomRight() - _MARGIN)
        self.open()

    @property
    def _placing(self) -> Placing:
        return [*_PLACINGS][self.placing.currentIndex()]

    def _offer(self) -> None:
        flame, family = self._selection.flame, self.family.currentText()
        self._offered = offered(self._placing, flame.program)
        self.family.clear()
        self.family.addItems(["All families", *sorted({_family(kind) for kind in self._offered})])
        self.family.setCurrentText(family)
        self.gallery.show_keys([], anew=True)
        self._vary()
        self._filter()

    def _vary(self) -> None:
        selection, instead = self._selection, self._placing == "instead"
        exhibit = partial(_exhibit, selection.flame, selection.index, instead, self.amount.value())
        self.gallery.exhibit = cache(exhibit)
        self.gallery.show_keys(self.gallery.keys)
        self._describe()

    def _typed(self, text: str) -> None:
        for place, placing in enumerate(_PLACINGS):
            if text.lower().startswith(f"{placing}_") and placing != self._placing:
                self.placing.setCurrentIndex(place)
                self._offer()
        self._filter()

    def _filter(self) -> None:
        text, family = (
            self.search.text().lower().strip(),
            self.family.currentIndex() and self.family.currentText(),
        )
        found = [
            kind
            for kind in self._offered
            if family in (0, _family(kind)) and all(word in _about(kind).lower() for word in text.split())
        ]

        def remoteness(kind: Kind) -> tuple[bool, ...]:
            name = kind.name.lower().removeprefix(f"{self._placing}_")
            wanted = text.removeprefix(f"{self._placing}_")
            return name != wanted, not name.startswith(wanted), wanted not in name

        self.gallery.show_keys(sorted(found, key=remoteness))
        self.gallery.setCurrentIndex(self.gallery.rows.index(0) if text else QModelIndex())
        self._describe()

    @property
    def chosen(self) -> Kind | None:
        current = self.gallery.currentIndex()
        return self.gallery.keys[current.row()] if current.isValid() else None

    def _describe(self) -> None:
        """The main view shows it too, in full."""
        kind = self.chosen
        advice = "Click one to try it on the picture." if self.gallery.keys else "No variation matches."
        self.about.setText(_about(kind) if kind else advice)
        self._selection.try_out(self.gallery.exhibit(kind).flame if kind else None)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() == Qt.Key.Key_Down and self.search.hasFocus():
            self.gallery.setFocus()
        elif not (event and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.amount.hasFocus()):
            super().keyPressEvent(event)

    def done(self, result: int) -> None:
        selection, kind = self._selection, self.chosen
        if result and not kind:
            return
        super().done(result)
        if result and kind:
            selection.session.set(flame=self.gallery.exhibit(kind).flame)
        selection.try_out(None)


def _family(kind: Kind) -> str:
    return kind.family.replace("_", " ").capitalize()
