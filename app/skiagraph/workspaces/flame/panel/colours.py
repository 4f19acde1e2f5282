"""Choosing, rotating, importing and keeping palettes, and choosing the background."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QSize
from PyQt6.QtGui import QColor, QIcon, QImage, QPixmap
from PyQt6.QtWidgets import (
    QColorDialog,
    QFileDialog,
    QHBoxLayout,
    QInputDialog,
    QLabel,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from skiagraph.core.params import Slider
from skiagraph.flame.editing import palettes
from skiagraph.flame.editing.gradient import Gradient
from skiagraph.flame.formats import library
from skiagraph.flame.formats.gradients import (
    GRADIENT_SUFFIXES,
    PALETTE_SUFFIXES,
    load_palettes,
    save_palettes,
)
from skiagraph.flame.formats.photographs import PHOTOGRAPH_SUFFIXES
from skiagraph.flame.palette import Palette
from skiagraph.ui.actions import action, button
from skiagraph.ui.controls import Choice
from skiagraph.ui.dialogs import agrees, ask_save_path
from skiagraph.ui.host import Host
from skiagraph.ui.session import Session
from skiagraph.workspaces.flame.panel.gradient import EditedPalette, GradientEditor
from skiagraph.workspaces.flame.panel.widgets import number_control, row

_SWATCH = QSize(96, 14)


def _pixmap(palette: Palette) -> QPixmap:
    levels = palettes.levels(palette).tobytes()
    image = QImage(levels, palette.size, 1, QImage.Format.Format_RGBX8888)
    pixmap: QPixmap = QPixmap.fromImage(image.scaled(_SWATCH * 2))
    return pixmap


def _swatch(palette: Palette) -> QIcon:
    pixmap = _pixmap(palette)
    swatch = QIcon(pixmap)
    swatch.addPixmap(pixmap, QIcon.Mode.Selected)
    return swatch


class PaletteBar(QLabel):
    """The flame's palette, to lie under a slider that picks from it."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: Palette | None = None
        self.setScaledContents(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(8)
        self.setContentsMargins(7, 0, 7, 0)  # as far as the slider's knob goes
        session.params_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        if (palette := self._session.params.flame.palette) is not self._shown:
            self._shown = palette
            self.setPixmap(_pixmap(palette))


class BackgroundChooser(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown = QColor()
        self._button = QToolButton()
        self._button.setAccessibleName("Background")
        self._button.setIconSize(QSize(48, 14))
        self._button.clicked.connect(self._ask)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 24, 0)
        layout.addWidget(QLabel("Background"), 1)
        layout.addWidget(self._button)
        session.params_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        colour: QColor = QColor.fromRgbF(*self._session.params.flame.background)
        if colour != self._shown:
            self._shown, swatch = colour, QPixmap(self._button.iconSize())
            swatch.fill(colour)
            self._button.setIcon(QIcon(swatch))

    def _ask(self) -> None:
        colour = QColorDialog.getColor(self._shown, self, "Background")
        if colour.isValid():
            levels = colour.red(), colour.green(), colour.blue()
            self._session.set(("flame",), background=tuple(level / 255 for level in levels))


class _Listed(NamedTuple):
    name: str
    palette: Palette
    levels: bytes
    saved: bool = False
    """It is in the user's library."""


class PaletteChooser(QWidget):
    """Lists the flame's own palette, the library, the built-in palettes, and those imported.

    A flame keeps no rotation: it is found by comparing. `editor` is for the panel to place.
    """

    def __init__(self, session: Session, host: Host) -> None:
        super().__init__()
        self._host = host
        self._edited = EditedPalette(session)
        self._listed: list[_Listed] = []
        self._base: Palette | None = None
        self._offset = 0  # of the base from its entry in the list
        self.choice = Choice()
        self.choice.setAccessibleName("Palette")
        self.choice.setToolTip("The palette, from which each xform takes its colour")
        self.choice.setIconSize(_SWATCH)
        self.choice.setMinimumContentsLength(6)
        self.choice.setMaxVisibleItems(24)
        self.choice.activated.connect(lambda index: self._use(self._listed[index].palette))
        tip = "Moves the colours along the palette."
        self.rotation = number_control(session, "Palette rotation", tip, Slider(0, 255), 0, self._rotate)
        self._make_actions()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.choice, *map(button, self.commands[:2]), stretching=self.choice))
        layout.addWidget(self.rotation)
        self._list({"Own": session.params.flame.palette, **palettes.built_in()}, 0)
        self._edited.changed.connect(self._follow)
        self._follow()
        if library.library_files():
            host.run("Reading the palette library", library.palette_library, self._list_library)

    def _make_actions(self) -> None:
        make = partial(action, self)
        files = partial(self._ask, "Import palettes", "Palettes", PALETTE_SUFFIXES + PHOTOGRAPH_SUFFIXES)
        photographs = partial(self._ask, "Palette from a photograph", "Pictures", PHOTOGRAPH_SUFFIXES)
        photograph = make("Palette from a photograph…", photographs, "Take the colours of a photograph")
        photograph.setIconText("Photo…")
        self._of_library = [
            make("Rename the saved palette…", self._rename),
            make("Remove the saved palette…", self._remove),
        ]
        keeping = [
            make("Save the palette to the library…", self._save),
            *self._of_library,
            make("Export the palette…", self._export),
        ]
        menu = QToolButton()
        menu.setText("Library")
        menu.setAccessibleName("Palette library")
        menu.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        menu.addActions(keeping)
        self.editor = GradientEditor(self._edited, row(button(photograph), menu))
        self.commands = [
            make("Random palette", self._invent, "Make a new palette", symbol="random"),
            make("Import palettes…", files, "From a gradient file or a photograph", symbol="open"),
            photograph,
            *self.editor.commands,
            *keeping,
        ]

    def _list(self, named: dict[str, Palette], at: int, *, saved: bool = False) -> None:
        for index, (name, palette) in enumerate(named.items(), at):
            self._listed.insert(index, _Listed(name, palette, palettes.levels(palette).tobytes(), saved))
            self.choice.insertItem(index, _swatch(palette), name)

    def _unlist(self, index: int) -> None:
        del self._listed[index]
        self.choice.removeItem(index)

    def _list_library(self, named: dict[str, Palette]) -> None:
        self._list(named, 1, saved=True)
        self._recognise()

    def _recognise(self) -> None:
        self._base = base = self._edited.gradient.base
        levels = palettes.levels(base).tobytes()
        for index in (self.choice.currentIndex() or 1, *range(1, len(self._listed)), 0):
            offset = (levels * 2).find(self._listed[index].levels)
            if offset >= 0 and offset % 4 == 0 and self._listed[index].palette.size == base.size:
                break
        else:
            index = offset = 0
            self._listed[0] = _Listed("Own", base, levels)
            self.choice.setItemIcon(0, _swatch(base))
        self.choice.setCurrentIndex(index)
        self._offset = offset // 4
        name, _, _, saved = self._listed[index]
        for command in self._of_library:
            command.setEnabled(saved and name in library.library_files())  # and is not one of a pack
        self._follow()

    @property
    def _turn(self) -> int:
        """How far the palette lies rotated before the gradient's own rotation."""
        return -self._offset if self._edited.gradient.backwards else self._offset

    def _follow(self) -> None:
        gradient = self._edited.gradient
        if gradient.base is not self._base:
            self._recognise()
        steps = round((gradient.rotation + self._turn) * palettes.SIZE / gradient.base.size)
        self.rotation.show_value(steps % palettes.SIZE, force=True)

    def _use(self, palette: Palette) -> None:
        self._base = None
        self._edited.use(Gradient(palette))

    def _rotate(self, steps: int) -> None:
        size = self._edited.gradient.base.size
        self._edited.adjust("rotation", (round(steps * size / palettes.SIZE) - self._turn) % size)

    def _invent(self) -> None:
        self._use(palettes.random_palette(np.random.default_rng()))

    def _ask(self, title: str, kind: str, suffixes: tuple[str, ...]) -> None:
        patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in suffixes)
        name, _ = QFileDialog.getOpenFileName(self, title, "", f"{kind} ({patterns})")
        if name:
            self.import_file(Path(name))

    def import_file(self, path: Path) -> None:
        def done(named: dict[str, Palette]) -> None:
            first = len(self._listed)
            self._list(named, first)
            self.choice.setCurrentIndex(first)
            self._use(self._listed[first].palette)

        self._host.run(f"Reading {path.name}", lambda: load_palettes(path), done)

    # The library

    @property
    def _name(self) -> str:
        return self.choice.currentText() if self.choice.currentIndex() else ""

    def _ask_name(self, title: str) -> str:
        name, accepted = QInputDialog.getText(self, title, "Name:", text=self._name)
        return name.strip() if accepted else ""

    def _save(self) -> None:
        title, gradient = "Save the palette", self._edited.gradient
        if not (name := self._ask_name(title)):
            return
        if library.is_taken(name) and not agrees(self, title, f"Replace the saved palette {name}?"):
            return
        library.add_to_library(name, gradient.palette)
        for index in [i for i, listed in enumerate(self._listed) if listed.saved and listed.name == name]:
            self._unlist(index)
        self._list({name: gradient.palette}, 1, saved=True)
        self.choice.setCurrentIndex(1)
        self._base = None
        self._edited.use(Gradient(gradient.palette, gradient.stops))

    def _rename(self) -> None:
        index = self.choice.currentIndex()
        if name := self._ask_name("Rename the palette"):
            library.rename_in_library(self._listed[index].name, name)
            self._listed[index] = self._listed[index]._replace(name=name)
            self.choice.setItemText(index, name)

    def _remove(self) -> None:
        index, name = self.choice.currentIndex(), self._name
        if agrees(
            self, "Remove the palette", f"Remove {name} from the library? The flame keeps its colours."
        ):
            library.remove_from_library(name)
            self._unlist(index)
            self._recognise()

    def _export(self) -> None:
        formats = dict.fromkeys(GRADIENT_SUFFIXES, "Gradient")
        if path := ask_save_path(self, "Export the palette", Path("palette.ugr"), formats):
            save_palettes({path.stem: self._edited.gradient.palette}, path)
