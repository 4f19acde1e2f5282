"""The flame workspace's panel: it lays out the editor's parts, and moves the camera by mouse."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import ClassVar

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QAction, QPainter
from PyQt6.QtWidgets import QApplication, QLabel, QLineEdit

from skiagraph.core.errors import ParameterError
from skiagraph.flame.editing import edits
from skiagraph.flame.editing.animation import looped
from skiagraph.flame.editing.breeding import random_flame
from skiagraph.flame.editing.camera import seen_as, tilted
from skiagraph.flame.editing.framing import framed
from skiagraph.flame.editing.keys import in_place_of
from skiagraph.flame.editing.pack import (
    choosing,
    current_pack,
    from_file_of,
    is_edited,
    rebasing,
    remaining,
    without_current,
)
from skiagraph.flame.formats import SUFFIXES, flame_xml, parse_flames, save_flames
from skiagraph.flame.model import Flame
from skiagraph.flame.params import FlameParams
from skiagraph.flame.rendering.undrawn import undrawn
from skiagraph.jobs.warmup import wait_until_warm
from skiagraph.ui import marks
from skiagraph.ui.actions import action, button
from skiagraph.ui.controls import Form, NumberField
from skiagraph.ui.panel import Document, Export, Panel, Pointer
from skiagraph.ui.timers import delay
from skiagraph.view.pane import Pane
from skiagraph.workspaces.flame.panel.colours import BackgroundChooser, PaletteChooser
from skiagraph.workspaces.flame.panel.curves import CurveEditor
from skiagraph.workspaces.flame.panel.exporting import FlameExports
from skiagraph.workspaces.flame.panel.layers import LayerChooser
from skiagraph.workspaces.flame.panel.mutations import MutationGrid
from skiagraph.workspaces.flame.panel.projection import Projection
from skiagraph.workspaces.flame.panel.selection import Selection
from skiagraph.workspaces.flame.panel.strip import Strip
from skiagraph.workspaces.flame.panel.thumbnails import Sketcher
from skiagraph.workspaces.flame.panel.triangles import Triangles
from skiagraph.workspaces.flame.panel.widgets import row, switch
from skiagraph.workspaces.flame.panel.xforms import XformEditor

_LOOP_SECONDS = 12.0
_WHEEL_STEP = 1.2
_WHEEL_REST_MS = 250
_TILT_DEGREES = 0.3  # for a pixel
_FLAME = ("flame",)
_MAIN = ("brightness", "gamma")
_UNUSED = ("quality", "time", "interpolation")  # they only pass through to a saved file


class FlamePanel(Panel[list[Flame], FlameParams]):
    play_title = "Loop"
    hint = "Drag to pan, scroll to zoom, right-drag to rotate, Shift-drag to tilt, double-click to reset."
    document_title = "flames"
    document_formats: ClassVar = dict.fromkeys(SUFFIXES, "Flame file")

    def build(self) -> Iterator[None]:
        self._sketcher = Sketcher(self.host)
        self._exporter = FlameExports(self, self._sketcher)
        self.selection = Selection(self.session)
        self._triangles = Triangles(self.selection)
        self._drag: Callable[[Pointer], None] | None = None
        self._loop: tuple[Flame, float, Flame] | None = None  # its start, its phase, and what that gave
        self._homes: dict[int, Flame] = {}  # each flame as it was when first on view at its time
        self._count = 0
        self._wheel_rest = delay(self, _WHEEL_REST_MS, self._end_wheel)
        self.strip = Strip(self.session, self._sketcher)
        self.palettes = PaletteChooser(self.session, self.host)
        yield
        self.editor = XformEditor(self.selection, self._sketcher)
        self.layers = LayerChooser(self.session)
        yield
        self.mutations = MutationGrid(self.session, self._sketcher, self)
        self._make_actions()
        yield
        yield from self._lay_out()
        self.selection.changed.connect(self.host.redraw_overlay)
        self.session.data_changed.connect(self._homes.clear)
        self.session.params_changed.connect(self._follow)
        self._follow()

    def _make_actions(self) -> None:
        make = partial(action, self)
        self.new = make(
            "New flame", self._add_new, "Add a plain flame to build on", key="Ctrl+N", symbol="add"
        )
        self.new.setIconText("New")
        self.random = make("Random", self._add_random, "Add a random flame", key="R", symbol="random")
        self.mutate = make(
            "Mutate…", self.mutations.show, "Pick from a grid of mutations", key="G", symbol="flame"
        )
        self.show_triangles = make(
            "Triangles", self._toggle_triangles, "Drag the xforms on the picture", key="T", symbol="triangle"
        )
        self.show_triangles.setCheckable(True)
        self.grid = switch(
            self, "Snap to a grid", self._snap, "Snap corners to a grid, and turns to 15°", key="Shift+G"
        )
        self.grid.setIconText("Grid")
        tip = "Dragging turns the 3D camera, and Shift-dragging pans"
        self.tilt = switch(self, "Tilt", lambda _: None, tip, key="Shift+T", symbol="terrain")
        self.frame_all = make(
            "Frame the flame", self._frame, "Point the camera at the whole flame", symbol="fit"
        )
        self.copy = make("Copy flame", self._copy, "Copy this flame as XML", key="Ctrl+C", symbol="copy")
        self.paste = make("Paste flames", self._paste, "Add the flames on the clipboard", key="Ctrl+V")
        self.discard = make("Discard flame", self._discard, "Take this flame off the list", symbol="remove")
        self.revert = make("Revert flame", self._revert, "Undo every edit to this flame", symbol="reset")
        self._others = [
            make("Previous flame", partial(self._step, -1), "View the previous flame", key="["),
            make("Next flame", partial(self._step, 1), "View the next flame", key="]"),
            self.revert,
            self.discard,
        ]

    def _lay_out(self) -> Iterator[None]:
        self.name = QLineEdit()
        self.name.setAccessibleName("Name")
        self.name.setPlaceholderText("Name")
        self.name.editingFinished.connect(self._rename)
        self.missing = QLabel()
        self.missing.setTextFormat(Qt.TextFormat.PlainText)
        self.missing.setWordWrap(True)
        buttons, tools = (
            row(*(button(each, worded=True) for each in commands))
            for commands in (
                (self.new, self.random, self.mutate),
                (self.show_triangles, self.grid, self.tilt),
            )
        )
        naming = row(self.name, *map(button, (self.copy, self.revert, self.discard)), stretching=self.name)
        for widget in (self.strip, naming, self.missing, buttons, tools, self.layers, self.palettes):
            self.column.addWidget(widget)
        self.column.addWidget(Form(self.session, _MAIN, _FLAME))
        self.add_controls(["quality"])
        yield
        self.section("Xforms").addWidget(self.editor)
        self._sections["Xforms"].heading.toggled.connect(self._show_triangles)
        self.section("Gradient").addWidget(self.palettes.editor)
        self.section("Tone").addWidget(CurveEditor(self.session))
        yield from self.add_other_controls(_FLAME, but=(*_MAIN, *_UNUSED, "background"))
        self.section("Tone").addWidget(BackgroundChooser(self.session))
        self.add_controls(["transparent", "seed"])
        self.section("Camera").addWidget(row(button(self.frame_all, worded=True)))
        self.section("Timeline").addWidget(self._exporter.timeline)
        self.section("Render queue").addWidget(self._exporter.queue)

    def commands(self) -> Sequence[QAction]:
        main = [self.new, self.random, self.mutate, self.show_triangles, self.grid, self.tilt]
        main += [self.frame_all, self.copy, self.paste, *self.layers.commands]
        return [*main, *self._others, *self.editor.commands, *self.palettes.commands]

    def shut(self) -> None:
        self.mutations.close()
        self.editor.picker.close()
        self._sketcher.close()

    @property
    def flame(self) -> Flame:
        return self.session.params.flame

    @property
    def pack(self) -> list[Flame]:
        return current_pack(self.session.data or [], self.session.params)

    @property
    def is_edited(self) -> bool:
        return is_edited(self.session.data or [], self.session.params)

    def document(self) -> Document:
        self._rename()  # a shortcut leaves the focus in a field, whose text still waits for Enter
        if isinstance(field := self.focusWidget(), NumberField):
            field.interpretText()
        stored, params = self.session.data or [], self.session.params
        pack = from_file_of(stored, self.pack)

        def saved() -> None:
            rebased = rebasing(stored, pack, params)
            stored[:] = pack  # in place: other data would make the picture start again
            self.session.rebase(rebased)

        return Document(partial(save_flames, pack), saved)

    def _follow(self) -> None:
        params = self.session.params
        stored = len(self.session.data or []) - len(params.discarded)
        count = max(stored, params.index + 1, *(index + 1 for index, _ in params.edited))
        if count != self._count:  # the flames from here on have moved
            self._count = count
            for index in [index for index in self._homes if index >= params.index]:
                del self._homes[index]
        if self._homes.setdefault(params.index, self.flame).time != self.flame.time:
            self._homes[params.index] = self.flame
        self.layers.refresh()
        self.discard.setEnabled(count > 1)
        if self.session.moving:
            return
        if self.name.text() != self.flame.name:
            self.name.setText(self.flame.name)
            self.name.setCursorPosition(0)
        missing = undrawn(self.flame)
        self.missing.setText(f"Not drawn, but kept when saved: {', '.join(missing):.400}.")
        self.missing.setVisible(bool(missing))

    # Commands

    def _rename(self) -> None:
        if self.name.isModified():
            self.name.setModified(False)
            self.session.set(_FLAME, name=self.name.text())

    def _toggle_triangles(self) -> None:
        if self.show_triangles.isChecked():
            self._sections["Xforms"].heading.setChecked(True)
        self._show_triangles(self.show_triangles.isChecked())

    def _show_triangles(self, shown: bool) -> None:
        self.show_triangles.setChecked(shown)
        self.grid.setChecked(shown and self.grid.isChecked())
        self.host.redraw_overlay()

    def _snap(self, on: bool) -> None:
        self._triangles.snapping = on
        self.show_triangles.setChecked(on or self.show_triangles.isChecked())
        self._toggle_triangles()

    def _choose(self, index: int, added: Sequence[Flame] = ()) -> None:
        self.session.set_params(choosing(self.session.data or [], self.session.params, index, added))

    def _step(self, step: int) -> None:
        self._choose((self.session.params.index + step) % len(self.pack))

    def _add(self, flames: list[Flame]) -> None:
        self._choose(len(self.pack), flames)

    def _discard(self) -> None:
        self.session.set_params(without_current(self.session.data or [], self.session.params))

    def _add_new(self) -> None:
        self._add([edits.new_flame()])
        self.selection.choose(0)
        self._sections["Xforms"].heading.setChecked(True)
        self._show_triangles(True)

    def _add_random(self) -> None:
        def make() -> list[Flame]:
            wait_until_warm("flame")
            return [random_flame(secrets.randbelow(10**6))]

        self.host.run("Making a random flame", make, self._add)

    def _copy(self) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText(flame_xml(self.pack[self.session.params.index]))

    def _paste(self) -> None:
        clipboard = QApplication.clipboard()
        if not (text := clipboard.text() if clipboard else ""):
            raise ParameterError("The clipboard holds no text: copy a flame's XML first.")
        self.host.run("Reading the clipboard", lambda: parse_flames(text, "The clipboard"), self._add)

    @property
    def _home(self) -> Flame:
        """Key frames change places as they pass each other, so a flame at another time may be another."""
        index, originals = self.session.params.index, remaining(self.session.data or [], self.session.params)
        same = index < len(originals) and originals[index].time == self.flame.time
        return originals[index] if same else self._homes[index]

    def _revert(self) -> None:
        self.session.set(flame=in_place_of(self.flame, self._home), layer=0)

    def _frame(self) -> None:
        flame = self.flame

        def work() -> Flame:
            wait_until_warm("flame")
            return framed(flame, whole=True)

        def done(found: Flame) -> None:
            if self.flame is flame:
                self.session.set(flame=found)

        self.host.run("Framing", work, done)

    # The picture

    def fit(self) -> None:
        self.session.set(flame=seen_as(self.flame, self._home))

    def paint(self, painter: QPainter, pane: Pane) -> None:
        if self.show_triangles.isChecked():
            self._triangles.paint(painter, pane)
        if self.selection.solo and self.selection.xform:
            whose = "this layer" if self.selection.is_final else f"xform {self.selection.index + 1}"
            top = QPointF(pane.rect.center().x(), pane.rect.top() + 16)
            marks.label(painter, top, f"Solo: {whose}", colour=marks.ACCENT)

    def press(self, pointer: Pointer) -> bool:
        left = pointer.button == Qt.MouseButton.LeftButton
        grabbed = self._triangles.grab(pointer) if left and self.show_triangles.isChecked() else None
        turning = not left or bool(pointer.modifiers & Qt.KeyboardModifier.ControlModifier)
        tilting = self.tilt.isChecked() != bool(pointer.modifiers & Qt.KeyboardModifier.ShiftModifier)
        self._drag = grabbed or (
            self._tilt if tilting and not turning else partial(self._move_camera, turning)
        )
        return True

    def _tilt(self, pointer: Pointer) -> None:
        self.session.set(
            flame=tilted(self.flame, _TILT_DEGREES * complex(pointer.shift.x(), pointer.shift.y()))
        )

    def _move_camera(self, turning: bool, pointer: Pointer) -> None:
        projection = Projection(self.flame, pointer.pane)
        start, end = (projection.to_view(at) for at in (pointer.position - pointer.shift, pointer.position))
        self.session.set(
            flame=edits.swung(self.flame, start, end) if turning else edits.panned(self.flame, end - start)
        )

    def drag(self, pointer: Pointer) -> None:
        if self._drag:
            self._drag(pointer)

    def release(self, pointer: Pointer) -> None:
        self._drag = None

    def click(self, pointer: Pointer) -> None:
        if self.show_triangles.isChecked():
            self._triangles.select_at(pointer)

    def wheel(self, pointer: Pointer, steps: float) -> bool:
        if not self.session.dragging:
            self.session.set_dragging(True)  # a run of notches is one step to undo
        self._wheel_rest.start()
        about = Projection(self.flame, pointer.pane).to_view(pointer.position)
        self.session.set(flame=edits.magnified(self.flame, _WHEEL_STEP**steps, about))
        return True

    def _end_wheel(self) -> None:
        if self._drag is None:
            self.session.set_dragging(False)

    def hover(self, pointer: Pointer) -> None:
        point = Projection(self.flame, pointer.pane).to_plane(pointer.position)
        advice = self._triangles.advice(pointer) if self.show_triangles.isChecked() else ""
        self.host.show_probe(advice or ("" if point is None else f"x {point.real:.5g}, y {point.imag:.5g}"))

    def advance(self, seconds: float) -> None:
        if self._exporter.timeline.advance(seconds):
            return
        # An edit during play starts a new loop from the edited flame.
        start, phase = self._loop[:2] if self._loop and self._loop[2] is self.flame else (self.flame, 0.0)
        phase = (phase + seconds / _LOOP_SECONDS) % 1
        self.session.set(flame=looped(start, phase))
        self._loop = (start, phase, self.flame)

    def exports(self) -> Sequence[Export]:
        rate = self.session.frame.facts.iterations_per_second if self.session.frame else 0
        pack = from_file_of(self.session.data or [], self.pack)
        return self._exporter.exports(pack, self.session.params, self.host.backend, rate)
