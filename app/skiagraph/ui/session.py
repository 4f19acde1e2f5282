"""One workspace's state: its data, its parameters with their history, and what is on screen."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from PyQt6.QtCore import QObject

from skiagraph.core.params import Route, replace_in
from skiagraph.core.render import D, Engine, Frame, P, Renderer
from skiagraph.jobs.inputs import files_named
from skiagraph.jobs.projects import SAMPLE, Source
from skiagraph.jobs.workspaces import Workspace
from skiagraph.ui.made_inputs import WindowInputs
from skiagraph.ui.signals import signal
from skiagraph.view.pane import Pane

_UNDO_STEPS = 500
_numbers = itertools.count(1)


@dataclass(frozen=True)
class Query:
    ask: Callable[[Any], Any]
    answered: Callable[[Any], object]


class Session(QObject, Generic[D, P]):
    """Lives on the UI thread. Panels change it, and the frame loop makes the picture follow."""

    params_changed = signal()
    data_changed = signal()
    panes_changed = signal()
    frame_changed = signal()
    """`frame` is new, and is about to be painted."""
    playing_changed = signal()
    wanted = signal()
    """There is work for the frame loop."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, self.key = workspace, workspace.key
        self.engine: Engine[D, P] = workspace.engine
        self.data: D | None = None
        """None until the workspace is first shown."""
        self.source = SAMPLE
        self.params: P = self.engine.params()
        self.viewed: Callable[[P], P] = lambda params: params
        """What the picture shows of them. A panel may set it, for a way of looking that is never saved."""
        self.frame: Frame | None = None
        self.panes = {name: Pane(name) for name in self.engine.panes}
        self.shown: tuple[str, ...] = self.engine.panes
        self.dragging = self.playing = False
        self.stale = True
        """The picture is behind the parameters."""
        self.queries: dict[object, Query] = {}
        self.renderer: Renderer[P] | None = None
        """Only the frame loop touches it."""
        self.made: dict[str, Any] = {}
        """Further inputs that no file holds, by the name that the parameters give."""
        self.kept_inputs = WindowInputs(self.made)
        self._undo: list[P] = []
        self._redo: list[P] = []
        self._step_open = False

    @property
    def inputs(self) -> list[Path]:
        source = self.source
        further = (path for reading in self.kept_inputs.readings.values() for path in reading.files)
        return [*source.paths, *source.read, *files_named(self.params).values(), *further]

    def set(self, at: Route = (), /, **changes: Any) -> None:
        """Change fields of the parameters, or of the model nested `at` a route. A bad value raises."""
        self.set_params(replace_in(self.params, at, changes))

    def set_params(self, params: P) -> None:
        if params == self.params:
            return
        if not self._step_open:
            self._undo = [*self._undo[-_UNDO_STEPS:], self.params]
        self._step_open = self.moving
        self._redo.clear()
        self.apply(params)

    def apply(self, params: P) -> None:
        """With no step to undo."""
        previous, self.params = self.params, params
        self.params_changed.emit()
        if not params.renders_like(previous):
            self.invalidate()

    def rebase(self, convert: Callable[[P], P]) -> None:
        """Restate the parameters and their history, with the same meaning and the same picture."""
        self._undo, self._redo = [*map(convert, self._undo)], [*map(convert, self._redo)]
        self.params = convert(self.params)
        self.params_changed.emit()

    def reload_inputs(self) -> None:
        """Have the files that the parameters name read again."""
        self.kept_inputs = WindowInputs(self.made)
        self.invalidate()

    def name_made(self, made: Any) -> str:
        """What stands for its path. It lasts as long as the history, which may come back to it."""
        name = f"Result {next(_numbers)} (in no file)"
        self.made[name] = made
        return name

    def invalidate(self) -> None:
        """Ask for a new frame."""
        self.stale = True
        self.wanted.emit()

    @property
    def moving(self) -> bool:
        return self.dragging or self.playing

    def set_dragging(self, dragging: bool) -> None:
        """Frames are drafts during a drag, and all its changes are one step to undo."""
        self.dragging, self._step_open = dragging, False
        self.wanted.emit()

    def set_playing(self, playing: bool) -> None:
        if playing != self.playing:
            self.playing, self._step_open = playing, False
            self.playing_changed.emit()
            self.wanted.emit()

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def undo(self) -> None:
        self._travel(self._undo, self._redo)

    def redo(self) -> None:
        self._travel(self._redo, self._undo)

    def _travel(self, source: list[P], destination: list[P]) -> None:
        self.set_playing(False)
        self._step_open = False
        if source:
            destination.append(self.params)
            self.apply(source.pop())

    def load(self, data: D, params: P, source: Source) -> None:
        """Show other data. The history belonged to the old data, and goes with it."""
        self.data, self.source, self.params, self.frame = data, source, params, None
        self._undo.clear()
        self._redo.clear()
        self.queries.clear()
        self.made = {}
        self.kept_inputs = WindowInputs(self.made)
        self._step_open = False
        for pane in self.panes.values():
            pane.fit()
        self.data_changed.emit()
        self.params_changed.emit()
        self.invalidate()

    def show_panes(self, names: Sequence[str]) -> None:
        if tuple(names) != self.shown:
            self.shown = tuple(names)
            self.panes |= {name: Pane(name) for name in names if name not in self.panes}
            self.panes_changed.emit()
            self.invalidate()

    def ask(
        self, ask: Callable[[Any], Any], answered: Callable[[Any], object], *, topic: object = None
    ) -> None:
        """Run `ask(renderer)` on the worker between two frames, then `answered(result)` on the UI thread.

        A newer query on the same `topic` replaces one that still waits, as a probe wants.
        """
        self.queries[object() if topic is None else topic] = Query(ask, answered)
        self.wanted.emit()
