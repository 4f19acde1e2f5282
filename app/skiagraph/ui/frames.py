"""The frame loop: from a session's newest parameters to pixels on the canvas.

A frame has two halves. The worker runs the renderer's `update`; then the UI thread, inside its next paint,
has the pixels drawn into the textures. Only then does the next frame start, with whatever the parameters are
by that time. So a drag never queues frames, and a renderer is never used by two threads at once.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, Flag, auto
from typing import Any, NamedTuple

from PyQt6.QtCore import QCoreApplication, QEvent, QObject, QTimer

from skiagraph.core.errors import collecting_notes
from skiagraph.core.params import Params
from skiagraph.core.render import Backend, Frame, Renderer, Request
from skiagraph.core.timing import Recording, Span, recording, timed
from skiagraph.jobs.inputs import KeptInputs, inputs_key
from skiagraph.jobs.projects import SAMPLE
from skiagraph.jobs.warmup import wait_until_warm
from skiagraph.ui.session import Query, Session
from skiagraph.ui.signals import signal
from skiagraph.ui.timers import delay
from skiagraph.ui.worker import Task, Worker
from skiagraph.view.canvas import Canvas
from skiagraph.view.paths import DisplayPath

SLOW_S = 0.06
"""A renderer slower than this is asked for a draft first, and is cancelled when its frame is out of date."""
_STUCK_MS = 500
_ALMOST_MS = 16
_LOW_PRIORITY = -1
SWAP = "window swap"


class _Owed(Flag):
    """What the picture on the canvas still lacks, for the parameters that it shows."""

    NOTHING = 0
    FULL_QUALITY = auto()
    """It is a draft, and is rendered again once the user lets go."""
    MORE_SAMPLES = auto()
    """The same request would refine it."""


class _Pace(Enum):
    """Of the renderer, by its last full frame."""

    QUICK = auto()
    SLOW = auto()


class _Turn(Enum):
    """What goes next when both wait, so that neither starves."""

    QUERY = auto()
    FRAME = auto()


class _Basis(NamedTuple):
    """What a renderer is made from. If any of it changes, the session needs another."""

    data: Any
    backend: Backend
    inputs_key: str
    inputs: KeptInputs

    @classmethod
    def of(cls, session: Session, backend: Backend) -> "_Basis":
        return cls(session.data, backend, inputs_key(session.params), session.kept_inputs)

    def is_same(self, other: "_Basis | None") -> bool:
        return other is not None and self.data is other.data and self[1:] == other[1:]


@dataclass
class _Flight:
    """A frame on its way."""

    session: Session
    data: Any
    path: DisplayPath
    request: Request
    refining: bool
    """The canvas shows the same request already."""
    recording: Recording = field(default_factory=Recording)
    frame: Frame | None = None
    notes: list[str] = field(default_factory=list)


class FrameLoop(QObject):
    painted = signal(object)
    """A new frame is on the canvas; the argument is its request."""
    timed = signal(str, object)
    """A workspace's key, and the recording of one of its frames."""
    noted = signal(str)
    described = signal(list)
    """The notes that hold for the picture now."""
    failed = signal(Exception)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.canvas = canvas
        self.worker = Worker("skiagraph-render")
        self.session: Session | None = None
        self.path: DisplayPath | None = None
        self._job: Task | None = None
        self._flight: _Flight | None = None
        self._owed, self._pace, self._turn = _Owed.NOTHING, _Pace.QUICK, _Turn.QUERY
        self._closed = False
        self._made_for: dict[Session, _Basis] = {}
        self._input_notes: dict[Session, list[str]] = {}
        self._swapping: tuple[str, Recording, float] | None = None
        self._patience = delay(self, 0, self._give_up_on_frame)
        self._put_off: QObject | None = None
        self._repaint_timer = delay(self, _ALMOST_MS, self._repaint)
        canvas.painter = self._paint
        canvas.native.frameSwapped.connect(self._swapped)

    @property
    def caught_up(self) -> bool:
        """The canvas shows the session's parameters, or never will. The picture may still be refining."""
        session = self.session
        if session is None or self.path is None or session.stale or session.queries:
            return False
        return not (self._job or self._flight) or bool(self._flight and self._flight.refining)

    @property
    def idle(self) -> bool:
        return self.caught_up and not (self._job or self._flight)

    def show(self, session: Session | None) -> None:
        if self.session:
            self.session.wanted.disconnect(self.wake)
        self.session = session
        if session:
            session.wanted.connect(self.wake)
        self._restart()

    def use(self, path: DisplayPath) -> None:
        self.path = path
        self._restart()

    def _restart(self) -> None:
        self._owed = _Owed.NOTHING
        self.described.emit([])
        if self.session:
            self.session.invalidate()

    def wake(self) -> None:
        """Start the next piece of work, if there is one and nothing is under way."""
        session, path = self.session, self.path
        if session is None or path is None or self._closed:
            return
        if self._job or self._flight:
            self._hurry(session)
        elif session.data is None:
            if session.stale:
                self._make_sample(session)
        else:
            owed_now = self._owed & _Owed.MORE_SAMPLES if session.moving else self._owed
            frame_due = session.stale or owed_now
            answerable = session.queries and _Basis.of(session, path.backend).is_same(
                self._made_for.get(session)
            )
            if answerable and not (frame_due and self._turn is _Turn.FRAME):
                self._answer(session)
            elif frame_due:
                self._render(session, path)
            else:
                session.queries.clear()  # the renderer could not be made, so nobody can answer

    def _hurry(self, session: Session) -> None:
        flight = self._flight
        if self._job is None or flight is None:
            return
        if not self._still_wanted(flight):
            self._job.progress.cancel()
        elif session.stale and not self._patience.isActive():
            if not flight.request.draft:
                self._patience.start(round(SLOW_S * 1e3))
            elif not session.moving:  # during a drag, a late draft is better than none
                self._patience.start(_STUCK_MS)

    def _give_up_on_frame(self) -> None:
        if self._job and self._flight:
            self._pace = _Pace.SLOW
            self._job.progress.cancel()

    def _still_wanted(self, flight: _Flight) -> bool:
        return (
            flight.session is self.session and flight.data is flight.session.data and flight.path is self.path
        )

    def _start(self, title: str, work: Callable[[], Any], done: Callable[[Task], None]) -> None:
        def finished(task: Task) -> None:
            self._job = None
            self._patience.stop()
            self._repaint()
            for message in task.notes:
                self.noted.emit(message)
            try:
                done(task)
            finally:
                if task.error:
                    self.failed.emit(task.error)
                self.wake()

        self._job = self.worker.start(title, work, finished)

    def _make_sample(self, session: Session) -> None:
        on_cpu = self.path is not None and self.path.backend == "cpu"

        def make() -> tuple[Any, Any]:
            if on_cpu:  # a sample may be computed too
                wait_until_warm(session.key)
            data = session.engine.sample()
            return data, session.engine.adapt(session.params, data)

        def done(task: Task) -> None:
            if task.result and session.data is None:
                data, params = task.result
                session.load(data, params, SAMPLE)

        session.stale = False
        self._start("Making the sample", make, done)

    def _answer(self, session: Session) -> None:
        query: Query = session.queries.pop(next(iter(session.queries)))
        data, renderer, self._turn = session.data, session.renderer, _Turn.FRAME

        def done(task: Task) -> None:
            if not (task.error or task.stopped) and session.data is data:
                query.answered(task.result)

        self._start("Working", lambda: query.ask(renderer), done)

    def _render(self, session: Session, path: DisplayPath) -> None:
        ratio = self.canvas.native.devicePixelRatioF()
        viewports = {name: session.panes[name].viewport(ratio) for name in session.shown}
        draft = session.moving or (self._pace is _Pace.SLOW and session.stale and session.frame is not None)
        refining = not session.stale and (_Owed.FULL_QUALITY in self._owed) == draft
        request = Request(session.viewed(session.params), viewports, draft)
        self._flight = flight = _Flight(session, session.data, path, request, refining)
        session.stale, self._owed, self._turn = False, _Owed.NOTHING, _Turn.QUERY
        basis = _Basis.of(session, path.backend)

        def update() -> Frame:
            renderer = self._renderer(session, basis, request.params)
            with recording(flight.recording), collecting_notes() as flight.notes:
                frame = renderer.update(flight.request)
                path.fetch(renderer, frame)
            return frame

        def done(task: Task) -> None:
            if task.result is None or not self._still_wanted(flight):
                self._flight = None
                return
            if not draft:  # a notice that came and went during a drag would shake the picture
                self.described.emit([*self._input_notes.get(session, ()), *flight.notes])
                slow = path.backend == "cpu" and time.perf_counter() - task.started > SLOW_S
                self._pace = _Pace.SLOW if slow else _Pace.QUICK
            flight.frame = session.frame = task.result
            self._owed = _Owed.FULL_QUALITY if draft else _Owed.NOTHING
            if task.result.more:
                self._owed |= _Owed.MORE_SAMPLES
            self.canvas.update()
            session.frame_changed.emit()

        self._start("Rendering", update, done)

    def _renderer(self, session: Session, basis: _Basis, params: Params) -> Renderer:
        """On the worker."""
        if session.renderer is None or not basis.is_same(self._made_for.get(session)):
            self.release(session)
            if basis.backend == "cpu":
                wait_until_warm(session.key)
            with collecting_notes() as self._input_notes[session]:  # they hold while these inputs are in use
                session.renderer = session.engine.renderer(
                    basis.data, basis.backend, **basis.inputs.load(params)
                )
            self._made_for[session] = basis
        return session.renderer

    def release(self, session: Session) -> None:
        """Free a session's renderer. Call it on the worker, or when that has stopped."""
        renderer, session.renderer = session.renderer, None
        self._made_for.pop(session, None)
        if renderer:
            renderer.close()

    def eventFilter(self, window: QObject | None, event: QEvent | None) -> bool:
        """Hold the window's repaint back for a frame that is almost ready.

        Any repaint swaps the whole window, so one for the slider and another for its picture would halve
        the frame rate. Overriding the window's `event` instead would keep the GIL for the whole swap.
        """
        if event is None or event.type() != QEvent.Type.UpdateRequest:
            return False
        task = self._job
        if task is None or self._flight is None or (time.perf_counter() - task.started) * 1e3 > _ALMOST_MS:
            return False
        self._put_off = window
        self._repaint_timer.start()
        return True

    def _repaint(self) -> None:
        window, self._put_off = self._put_off, None
        self._repaint_timer.stop()
        if window:
            QCoreApplication.postEvent(window, QEvent(QEvent.Type.UpdateRequest), _LOW_PRIORITY)

    def _paint(self, draw_panes: Callable[[], None]) -> None:
        flight = self._flight
        if flight is None or flight.frame is None:
            self._draw(draw_panes)
            return
        presented = self._still_wanted(flight)
        with recording(flight.recording):
            try:
                if presented:
                    self._present(flight, flight.frame)
            except Exception as error:
                presented, self._owed = False, _Owed.NOTHING
                QTimer.singleShot(0, lambda error=error: self.failed.emit(error))  # no dialogs inside a paint
            self._flight = None
            with timed("draw"):
                self._draw(draw_panes)
        if presented:
            self._swapping = (flight.session.key, flight.recording, time.perf_counter())
            self.painted.emit(flight.request)
        self.wake()

    def _present(self, flight: _Flight, frame: Frame) -> None:
        session = flight.session
        assert session.renderer
        textures = {
            name: self.canvas.texture_for(session.panes[name], picture)
            for name, picture in frame.pictures.items()
        }
        flight.path.present(session.renderer, textures)

    def _draw(self, draw_panes: Callable[[], None]) -> None:
        if session := self.session:
            for pane in self.canvas.panes:
                if pane.picture and pane.picture.format == "scalar":
                    pane.display = session.engine.display(session.params, pane.name, pane.picture)
        draw_panes()

    def _swapped(self) -> None:
        if self._swapping:
            key, recorded, since = self._swapping
            self._swapping = None
            recorded.add(Span(SWAP, (time.perf_counter() - since) * 1e3))
            self.timed.emit(key, recorded)

    def close(self) -> None:
        self._closed, self._put_off = True, None
        self.worker.close()
        self._job = self._flight = None
        for session in list(self._made_for):
            self.release(session)
