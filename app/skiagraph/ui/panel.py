"""What a workspace's panel can do: controls, drawing over the picture, the mouse, and exports."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QAction, QPainter
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from skiagraph.core.params import Params, Route, Spec, get_in, specs
from skiagraph.core.render import Box, D, P
from skiagraph.jobs.exporter import View, export, exporter_for
from skiagraph.jobs.marks import Shown
from skiagraph.ui.controls import Control, Form, Section
from skiagraph.ui.host import Host
from skiagraph.ui.input_chooser import InputChooser
from skiagraph.ui.marks import WindowPen, to_box
from skiagraph.ui.session import Session
from skiagraph.ui.timers import delay
from skiagraph.view.pane import Pane


@dataclass(frozen=True)
class Pointer:
    """A mouse event on a pane."""

    pane: Pane
    position: QPointF
    """On screen."""
    shift: QPointF
    """Since the previous event of this drag."""
    button: Qt.MouseButton
    """The one that began the drag."""
    modifiers: Qt.KeyboardModifier

    @property
    def scene(self) -> tuple[float, float]:
        return self.pane.to_scene(self.position)


@dataclass(frozen=True)
class Export:
    """An entry of the Export menu. The first one is the workspace's default."""

    title: str
    formats: dict[str, str]
    """A description for each suffix."""
    write: Callable[[Path], object]
    """Runs on a thread, so it must hold the data and parameters that it needs."""
    options: Callable[[], "Export | None"] | None = None
    """If given, it is called first, may show a dialog, and returns the export to carry out or None."""
    saves: bool = False
    """It writes back all that was opened, so it may replace the workspace's own file."""


@dataclass(frozen=True)
class Document:
    """The data with the user's edits, for a workspace whose own files can hold them."""

    write: Callable[[Path], object]
    """Runs on a thread."""
    saved: Callable[[], object]
    """Follows on the UI thread, and makes what was written the session's data."""


@dataclass(frozen=True)
class Movie:
    """Something that can be exported as a film of the pane that the panel's `view` names."""

    title: str
    params_at: Callable[[float], Params]
    """For a time from 0 up to 1."""
    seconds: float = 6.0


class Panel(QWidget, Generic[D, P]):
    """The docked controls of a workspace. As it stands, it shows a control for every parameter.

    It is built when the session first has data. A `SkiagraphError` raised in any slot is shown to the user.
    """

    play_title: ClassVar[str] = ""
    """What the play button does, if the panel has `advance`: "Rotate", say."""
    document_title: ClassVar[str] = ""
    """What Save writes in place of a project, if the panel has `document` and `is_edited`: "flames", say."""
    document_formats: ClassVar[Mapping[str, str]] = {}
    hint: ClassVar[str] = "Drag to pan, scroll to zoom, double-click to fit."
    """How the mouse works on the picture. A middle drag always pans."""

    def __init__(self, session: Session[D, P], host: Host) -> None:
        super().__init__()
        self.session, self.host = session, host
        self.column = QVBoxLayout()
        """The main controls."""
        self.controls: dict[str, Control] = {}
        """Those that `add_controls` made, by field name."""
        self._marks = session.workspace.part("marks") if session.workspace.has("marks") else None
        self._sections: dict[str, Section] = {}
        self._outer = QVBoxLayout(self)
        self._outer.setContentsMargins(10, 8, 10, 8)
        self._outer.addLayout(self.column)
        self._outer.addStretch()
        self._tidy = delay(self, 0, self._hide_idle_sections)
        session.params_changed.connect(self._hide_idle_sections)

    def build(self) -> Iterator[None]:
        """Make the widgets. The window handles its events at each `yield`, and shows the panel at the end.

        The session may change meanwhile, so connect to it and read it after the last `yield`.
        """
        yield from self.add_other_controls()

    def section(self, title: str, *, unfolded: bool = False) -> QVBoxLayout:
        """The folding section of this title, made on first use. No title means the main controls."""
        if not title:
            return self.column
        self._tidy.start()  # once the caller has filled it
        if title not in self._sections:
            self._sections[title] = Section(title, unfolded)
            self._outer.insertWidget(self._outer.count() - 1, self._sections[title])
        return self._sections[title].column

    def _hide_idle_sections(self) -> None:
        for section in self._sections.values():
            section.hide_if_idle()

    def add_controls(self, names: Iterable[str], at: Route = (), section: str = "") -> None:
        """Controls for the named fields of the model `at` a route, each in its `Group`'s section or this one.

        For a route that comes and goes, such as a step in a list, make and delete a `Form` yourself.
        """
        for group, members in self._grouped(names, at).items():
            form = Form(self.session, members, at)
            self.controls |= form.controls
            self.section(section or group).addWidget(form)

    def add_other_controls(self, at: Route = (), but: Collection[str] = ()) -> Iterator[None]:
        """For `build` to yield from: the fields that have no control yet, a section at a time."""
        others = [name for name in self._fields(at) if name not in self.controls and name not in but]
        for members in self._grouped(others, at).values():
            yield
            self.add_controls(members, at)
        for spec in (self._fields(at)[name] for name in others):
            if spec.input:
                self.section(spec.group).addWidget(InputChooser(self.session, self.host, spec.name))

    def _fields(self, at: Route) -> dict[str, Spec]:
        model: Params = get_in(self.session.params, at)
        return specs(type(model))

    def _grouped(self, names: Iterable[str], at: Route) -> dict[str, list[str]]:
        fields, groups = self._fields(at), dict[str, list[str]]()
        for name in names:
            if fields[name].kind != "custom":
                groups.setdefault(fields[name].group, []).append(name)
        return groups

    # The picture. Of a drag, the panel hears more only if `press` returned True; otherwise the view pans.

    def arrange(self, area: QRectF) -> Sequence[QRectF]:
        """A rectangle for each pane shown."""
        count, gap = len(self.session.shown), 2
        across = math.ceil(math.sqrt(count))
        down = math.ceil(count / across)
        width, height = (area.width() + gap) // across, (area.height() + gap) // down
        cells = [divmod(index, across) for index in range(count)]
        return [QRectF(column * width, row * height, width - gap, height - gap) for row, column in cells]

    def paint(self, painter: QPainter, pane: Pane) -> None:
        """Draw over a pane, in screen positions. It runs with every frame, so keep it well under 1 ms."""
        session = self.session
        if self._marks and session.frame and pane.picture:
            boxes = to_box(pane.rect), to_box(pane.on_screen(pane.covered))
            state = session.data, session.params, session.frame.facts
            shown = Shown(
                *state, pane.name, pane.picture, pane.display, *boxes, pane.name == self.leading_pane
            )
            self._marks.paint(WindowPen(painter), shown)

    @property
    def leading_pane(self) -> str:
        """The one that carries the legend, and that copied commands and movies show."""
        return self.session.shown[0]

    def press(self, pointer: Pointer) -> bool:
        return False

    def drag(self, pointer: Pointer) -> None:
        pass

    def release(self, pointer: Pointer) -> None:
        pass

    def click(self, pointer: Pointer) -> None:
        """A press and release without a move, whoever took the press."""

    def double_click(self, pointer: Pointer) -> bool:
        """Return True to keep the view from being fitted."""
        return False

    def wheel(self, pointer: Pointer, steps: float) -> bool:
        """Return True to keep the view from zooming."""
        return False

    def hover(self, pointer: Pointer) -> None:
        """The probe. For values that only the renderer knows, use `session.ask` with a topic."""
        value = self.host.value_at(pointer.pane, *pointer.scene)
        self.host.show_probe("" if value is None else f"{value:.5g} {self.value_unit(pointer.pane)}")

    def fit(self) -> None:
        """The user asked to see everything. The panes' own pan and zoom are reset already."""

    def length_unit(self, pane: Pane) -> str | None:
        """What the scene's units are, such as "mm", if a ruler makes sense on this pane."""
        return None

    def value_unit(self, pane: Pane) -> str:
        """What a scalar picture's values are, such as "HU", for the probe and the colour bar."""
        return ""

    def advance(self, seconds: float) -> None:
        """Move the parameters on while playing."""

    def takes(self, paths: Sequence[Path]) -> bool:
        """Return True to keep files that the user opens from replacing the data, having dealt with them."""
        return False

    def shut(self) -> None:
        """The window is closing: stop any threads of the panel's own."""

    # What the window's menus and timing panel offer.

    def document(self) -> Document:
        raise NotImplementedError

    @property
    def is_edited(self) -> bool:
        """Whether `document` differs from the session's data."""
        return False

    def exports(self) -> Sequence[Export]:
        """For the data and parameters of this moment."""
        return [self.result_export("Result")]

    def result_export(self, title: str, formats: Mapping[str, str] | None = None, **changes: Any) -> Export:
        """The workspace's own result, as its command writes it: in some `formats`, or with some `changes`."""
        session, formats = self.session, formats or exporter_for(self.session.key).formats
        usual = {description: suffix for suffix, description in reversed([*formats.items()])}.values()
        write = partial(
            export,
            session.key,
            session.data,
            session.params.replace(**changes) if changes else session.params,
            self.host.backend,
            kept=session.kept_inputs.copy(),
        )
        return Export(title, {suffix: text for suffix, text in formats.items() if suffix in usual}, write)

    def view(self) -> View:
        """What "Copy view as command" writes, and what movies show."""
        return self._view_of(self.leading_pane)

    def _view_of(self, pane: str, region: Box | None = None) -> View:
        port = self.session.panes[pane].viewport(self.devicePixelRatioF())
        return View.create(pane=pane, size=(port.width, port.height), region=region)

    def movies(self) -> Sequence[Movie]:
        return []

    def commands(self) -> Sequence[QAction]:
        """Called once. They go in the Workspace menu, and their shortcuts work while it is shown."""
        return []

    def timing_tabs(self) -> dict[str, QWidget]:
        """Called once. Further pages for the timing panel, by title."""
        return {}
