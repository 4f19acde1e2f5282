"""The timeline of the pack's key frames, or of a flame's motion curves.

A frame between keys goes to the renderer as a preview. It is no part of the parameters, so it cannot
overwrite a key, be saved, or become a step to undo.
"""

from collections.abc import Callable
from typing import Any

from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QLabel, QVBoxLayout, QWidget

from skiagraph.core.errors import collecting_notes
from skiagraph.flame.editing import keys
from skiagraph.flame.editing.pack import choosing, current_pack
from skiagraph.flame.editing.timeline import Timeline
from skiagraph.flame.model import Flame
from skiagraph.flame.motion.curves import frame_of, has_curves
from skiagraph.flame.params import FlameParams
from skiagraph.ui.actions import action, button
from skiagraph.ui.controls import Choice, NumberField
from skiagraph.ui.session import Session
from skiagraph.workspaces.flame.exporter import own_rate
from skiagraph.workspaces.flame.panel.track import Track
from skiagraph.workspaces.flame.panel.widgets import row

_MANNERS = ("linear", "smooth")
_GAP = 50  # frames after the last key, for a key whose own frame is taken


def _with_rate(originals: list[Flame], params: FlameParams, rate: float) -> FlameParams:
    """In JWildfire's `fps`, of each key. JWildfire cannot open a file in which that is a fraction."""
    pack = current_pack(originals, params)
    places = [place for place in keys.key_places(pack) or [params.index] if own_rate(pack[place]) != rate]
    return params if rate % 1 else keys.with_extra(originals, params, places, "fps", f"{rate:.0f}")


class TimelineEditor(QWidget):
    def __init__(self, session: Session, export: Callable[[], object]) -> None:
        super().__init__()
        self._session = session
        self.time = 0.0
        self.preview: Flame | None = None
        """What is on view in place of the flame that is being edited."""
        self._playing = False
        self._state: tuple[FlameParams, list[Flame], list[int]] | None = None
        self._timeline: Timeline | None = None
        self._stored_rate: float | None = None
        self.play = action(self, "Play the timeline", self._toggle_play, symbol="play")
        self.play.setCheckable(True)
        self.add = action(self, "Add key", self._add, "Add what is on view as a key frame", symbol="add")
        self.remove = action(
            self, "Remove key", lambda: self._edit(keys.without_key), "Its flame stays", symbol="remove"
        )
        self.export = action(self, "Export the timeline…", export, symbol="export")
        self.track, self.manner, self.status = Track(), Choice(), QLabel()
        self.frame, self.fps = NumberField(-1e9, 1e9), NumberField(0.01, 1000, "fps")
        self.manner.addItems([manner.capitalize() for manner in _MANNERS])
        self.manner.setToolTip("<p>As in flam3, the first and last stretches are always linear.</p>")
        for widget, name in (
            (self.frame, "Frame"),
            (self.fps, "Frames a second"),
            (self.manner, "Interpolation"),
        ):
            widget.setAccessibleName(name)
        self.status.setWordWrap(True)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        label = QLabel(" Frame ")
        column.addWidget(
            row(button(self.play), label, self.frame, self.fps, button(self.export), stretching=self.frame)
        )
        column.addWidget(self.track)
        edits = button(self.add, worded=True), button(self.remove)
        column.addWidget(row(*edits, self.manner, stretching=self.manner))
        column.addWidget(self.status)
        self.track.held.connect(self._hold)
        self.track.scrubbed.connect(self.seek)
        self.track.picked.connect(self._pick)
        self.track.moved.connect(lambda time: self._edit(keys.with_key_at, time))
        self.frame.valueChanged.connect(self.seek)
        self.fps.valueChanged.connect(self.keep_rate)
        self.manner.activated.connect(lambda index: self._edit(keys.with_interpolation, _MANNERS[index]))
        session.params_changed.connect(self._follow)
        session.playing_changed.connect(self._follow_play)
        session.data_changed.connect(self._reset)
        self._reset()

    def _reset(self) -> None:
        self.time, self._state, self._stored_rate = 0.0, None, None

    @property
    def rate(self) -> float:
        """Frames a second: those of the flames, unless others have been typed since."""
        self._follow_rate()
        return self.fps.value()

    def _follow_rate(self) -> None:
        pack, places = self._pack()
        if (
            stored := own_rate(pack[places[0] if places else self._session.params.index])
        ) != self._stored_rate:
            self._stored_rate = stored
            self.fps.show_value(stored)

    def keep_rate(self) -> None:
        if self._pack()[1] or self.timeline:
            self._edit(_with_rate, self.fps.value())
        self._refresh()

    def _pack(self) -> tuple[list[Flame], list[int]]:
        """The flames, and the places of the keys."""
        params = self._session.params
        if self._state is None or self._state[0] is not params:
            pack = current_pack(self._session.data or [], params)
            self._state, self._timeline = (params, pack, keys.key_places(pack)), None
        return self._state[1:]

    @property
    def timeline(self) -> Timeline | None:
        pack, places = self._pack()
        flames = [pack[place] for place in places] if len(places) > 1 else [pack[self._session.params.index]]
        if self._timeline is None and (len(flames) > 1 or has_curves(flames[0])):
            with collecting_notes():  # an export tells them
                self._timeline = Timeline(flames)
        return self._timeline

    def _own_time(self) -> float | None:
        """That of the flame that is being edited, if it is on the timeline."""
        (pack, places), index = self._pack(), self._session.params.index
        if len(places) < 2 and has_curves(pack[index]):
            return frame_of(pack[index])
        return pack[index].time if index in places else None

    def _edit(self, edit: Callable[..., FlameParams], *arguments: Any) -> None:
        self._session.set_params(edit(self._session.data or [], self._session.params, *arguments))

    def _pick(self, place: int) -> None:
        if place != self._session.params.index:
            self._edit(choosing, place)
        self._follow()

    def _add(self) -> None:
        pack, places = self._pack()
        times, time = [pack[place].time for place in places], float(round(self.time, 2))
        time, session = times[-1] + _GAP if time in times else time, self._session
        keyed = keys.with_key(session.data or [], session.params, time, self.preview)
        session.set_params(_with_rate(session.data or [], keyed, self.rate))

    def _hold(self, held: bool) -> None:
        self._session.set_playing(False)
        self._session.set_dragging(held)
        self._refresh()

    def seek(self, time: float) -> None:
        self.time, timeline = time, self.timeline
        self._show(timeline.at(time) if timeline and time != self._own_time() else None)
        self._refresh()

    def _show(self, preview: Flame | None) -> None:
        if preview is not self.preview:
            self.preview, session = preview, self._session
            session.ask(
                lambda one: setattr(one, "preview", preview), lambda _: session.invalidate(), topic=self
            )

    def _toggle_play(self) -> None:
        self._playing = not self._playing
        self._session.set_playing(self._playing)

    def _follow_play(self) -> None:
        if self._playing and not self._session.playing:
            self._playing = False
            self.seek(float(round(self.time)))
        self.play.setChecked(self._playing)

    def advance(self, seconds: float) -> bool:
        """Whether it is the timeline that plays."""
        if self._playing and (timeline := self.timeline):
            time = self.time + seconds * self.fps.value()
            self.seek(time if timeline.start <= time <= timeline.end else timeline.start)
        return self._playing

    def _follow(self) -> None:
        """Any edit brings back the flame that it changes."""
        if self._playing:
            self._session.set_playing(False)
        self._show(None)
        if self.isVisible():
            self.time = self.time if (own := self._own_time()) is None else own
            self._refresh()

    def showEvent(self, event: QShowEvent | None) -> None:
        if self.preview is None:
            self._follow()

    def _refresh(self) -> None:
        (pack, places), index, timeline = self._pack(), self._session.params.index, self.timeline
        times = {place: pack[place].time for place in places}
        self.track.show_state(
            times, -1 if self.preview else index, self.time, timeline.end if timeline else 0
        )
        self.frame.show_value(round(self.time) if self._playing else self.time)
        self._follow_rate()
        self.play.setEnabled(bool(timeline))
        self.export.setEnabled(bool(timeline))
        self.remove.setEnabled(index in places and not self.preview)
        self.manner.setEnabled(len(places) > 1)
        self.manner.setCurrentIndex(any(pack[place].interpolation == "smooth" for place in places))
        if self.preview:
            status = "A preview. To edit it, add it as a key."
        elif len(places) < 2 and timeline:
            status = "This flame has motion curves. An edit moves the whole of its curve."
        elif index in places:
            status = f"Edits change the key frame at {times[index]:g}."
        else:
            status = "This flame is no key frame."
        self.status.setText(status + " Only a whole frame rate is saved." * bool(self.fps.value() % 1))
