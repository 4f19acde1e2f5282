"""The channel and the time of the volume on show."""

from dataclasses import replace
from typing import Any

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QComboBox, QFormLayout, QWidget
from superqt import QLabeledSlider

from skiagraph.core.errors import collecting_notes
from skiagraph.core.inputs import collecting_inputs
from skiagraph.jobs.reopening import as_read
from skiagraph.ui.host import Host
from skiagraph.ui.session import Session
from skiagraph.ui.signals import signal
from skiagraph.ui.worker import Task
from skiagraph.volume import Volume


class FrameChooser(QWidget):
    """Reads another frame of the file. The parameters, their history and the view stay as they are.

    It has rows only for what there is to choose. Add it to a layout, and it hides itself.
    """

    reloaded = signal()
    """`session.data` is another frame on the same grid. `data_changed` is only for other files."""

    def __init__(self, session: Session, host: Host, parent: QWidget) -> None:
        super().__init__(parent)  # type: ignore[arg-type]
        self._session, self._host = session, host
        self._reading = False
        self.channel, self.time = QComboBox(), QLabeledSlider(Qt.Orientation.Horizontal)
        self.channel.setAccessibleName("Channel")
        self.channel.setPlaceholderText("Brightness")
        self.channel.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.time.setAccessibleName("Time")
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.addRow("Channel", self.channel)
        self._form.addRow("Time", self.time)
        self.channel.currentIndexChanged.connect(self._read)
        self.time.valueChanged.connect(self._read)
        session.data_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        volume = self._session.data
        channels, times = (volume.channels, volume.times) if volume else ((), 1)
        self._form.setRowVisible(self.channel, len(channels) > 1)
        self._form.setRowVisible(self.time, times > 1)
        self.setVisible(len(channels) > 1 or times > 1)
        if volume:
            with QSignalBlocker(self.channel), QSignalBlocker(self.time):
                self.channel.clear()
                self.channel.addItems(name or f"c{index}" for index, name in enumerate(channels))
                self.channel.setCurrentIndex(-1 if volume.channel is None else volume.channel)
                self.time.setRange(0, times - 1)
                self.time.setValue(volume.time)

    def _read(self, *_: object) -> None:
        """One frame at a time. When it has come, the newest choice is read, so a drag queues nothing."""
        session, volume = self._session, self._session.data
        channel, time = self.channel.currentIndex(), self.time.value()
        wanted: dict[str, Any] = {"channel": None if channel < 0 else channel, "time": time}
        if self._reading or not volume or (volume.channel, volume.time) == (wanted["channel"], time):
            return
        source, shape = session.source, volume.shape
        several = {"channel": len(volume.channels) > 1 and channel >= 0, "time": volume.times > 1}
        options = {**source.options, **{key: value for key, value in wanted.items() if several[key]}}

        def read() -> tuple[Volume, Any]:
            with collecting_inputs() as inputs, collecting_notes():  # which were shown on opening
                other = volume.select(**wanted)
            return other, as_read(replace(source, options=options), inputs) if source.paths else source

        def show(result: tuple[Volume, Any]) -> None:
            if session.data is not volume:
                return
            if result[0].shape != shape:  # the file was replaced, or a folder lacks some slices
                session.load(result[0], session.engine.adapt(session.params, result[0]), result[1])
                return
            session.data, session.source = result
            self.reloaded.emit()
            session.params_changed.emit()
            session.invalidate()

        def ended(task: Task) -> None:
            finished(task)
            self._reading = False
            if session.data is volume:  # it failed, or was cancelled
                self._show()
            else:
                self._read()

        self._reading = True
        task = self._host.run(f"Reading {source.name}", read, show)
        finished, task.finished = task.finished, ended
