"""Asking for an export's size and quality, and showing what it will hold and how long it will take."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from skiagraph.core.params import specs
from skiagraph.flame.model import Flame
from skiagraph.flame.output import Output
from skiagraph.jobs.paper import PAPERS, PRINT_DPI, page
from skiagraph.ui.controls import Choice, Control
from skiagraph.ui.dialogs import ok_or_cancel
from skiagraph.workspaces.flame.exporter import own_rate
from skiagraph.workspaces.flame.panel.thumbnails import Sketcher, as_pixmap, thumbnail

_PREVIEW = QSize(320, 280)
_SIZES = {
    "Small": (640, 360),
    "Full HD": (1920, 1080),
    "4K": (3840, 2160),
    "Square": (2048, 2048),
    "Phone": (1080, 2340),
}
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def duration(seconds: float) -> str:
    for unit, length in _UNITS:
        if seconds >= 2 * length:
            return f"About {float(f'{seconds / length:.2g}'):,.0f} {unit}"
    return "A moment"


class OutputDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        sketcher: Sketcher,
        flame: Flame,
        output: Output,
        names: Sequence[str],
        seconds: Callable[[Output], float | None],
    ) -> None:
        super().__init__(parent)
        self.output, self._flame, self._sketcher, self._seconds = output, flame, sketcher, seconds
        self._previewed = QSize()
        self._papers = [*PAPERS] if "dpi" in names else []
        self.queued = False
        self.preview, self.cost = QLabel(), QLabel()
        self.preview.setAccessibleName("Preview")
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedSize(_PREVIEW)
        self.presets = self._make_presets()
        self.controls = {name: self._make_control(name) for name in names}
        self.controls["size"].setToolTip("<p>A picture of another shape shows more, never less.</p>")
        column, top, bottom = QVBoxLayout(), QHBoxLayout(), QHBoxLayout()
        for widget in (self.presets, *self.controls.values()):
            column.addWidget(widget)
        top.addWidget(self.preview)
        top.addSpacing(8)
        top.addLayout(column, 1)
        bottom.addWidget(self.cost, 1)
        buttons = ok_or_cancel(self)
        self.queue_button = QPushButton("Add to queue")
        self.queue_button.setToolTip("<p>It renders in its turn, and goes on after a restart.</p>")
        self.queue_button.clicked.connect(self._queue)
        buttons.addButton(self.queue_button, QDialogButtonBox.ButtonRole.ActionRole)
        bottom.addWidget(buttons)
        layout = QVBoxLayout(self)
        layout.addLayout(top)
        layout.addLayout(bottom)
        self.setMinimumWidth(680)
        self._refresh()

    def _make_presets(self) -> Choice:
        sizes = {"The flame's own": self._flame.size}
        if screen := self.screen():
            pixels = screen.size() * screen.devicePixelRatio()
            sizes["This screen"] = pixels.width(), pixels.height()
        sizes |= _SIZES
        self._sizes = [None, *list(sizes.values())[1:]]
        presets = Choice()
        presets.setAccessibleName("Usual sizes")
        presets.setPlaceholderText("Another size")
        presets.addItems(f"{name}: {width} × {height}" for name, (width, height) in sizes.items())
        presets.addItems(
            "{}: {:g} × {:g} mm".format(name.replace("-", " "), *PAPERS[name]) for name in self._papers
        )
        presets.activated.connect(self._choose_preset)
        return presets

    def _choose_preset(self, index: int) -> None:
        size = [*self._sizes, *self._papers][index]
        self._set(**page(size, self.output.dpi if size in self._papers else None))

    @property
    def _paper(self) -> str | None:
        """The one that the picture fills at its resolution."""
        size, dpi = self.output.size, self.output.dpi
        return next((name for name in self._papers if dpi and page(name, dpi)["size"] == size), None)

    def _queue(self) -> None:
        self.queued = True
        self.accept()

    def _make_control(self, name: str) -> Control:
        return Control(specs(Output)[name], partial(self._change, name), lambda _: None)

    def _change(self, name: str, value: Any) -> None:
        self._set(**page(self._paper, value) if name == "dpi" and value and self._paper else {name: value})

    def _set(self, **changes: Any) -> None:
        try:
            self.output = self.output.replace(**changes)
        finally:
            self._refresh()

    def _refresh(self) -> None:
        output, flame = self.output, self._flame
        automatic = {name: getattr(flame, name) for name in ("size", "quality", "supersample")}
        automatic |= {"motion_blur": flame.temporal_filter_width, "dpi": PRINT_DPI, "fps": own_rate(flame)}
        for name, control in self.controls.items():
            control.show_value(value := getattr(output, name), force=True)
            if value is None:
                control.show_numbers(automatic[name])
        presets, preset = [*self._sizes, *self._papers], self._paper or output.size
        self.presets.setCurrentIndex(presets.index(preset) if preset in presets else -1)
        seconds = self._seconds(output)
        self.cost.setText("" if seconds is None else f"{duration(seconds)} at the view's speed.")
        self._sketch(QSize(*(output.size or flame.size)))

    def _sketch(self, size: QSize) -> None:
        flame, ratio = self._flame, self.devicePixelRatioF()
        size = size.scaled(_PREVIEW * ratio, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1))

        def show(image: QImage | None) -> None:
            if image and size == self._previewed:
                self.preview.setPixmap(as_pixmap(image, ratio))

        if size != self._previewed:
            self._previewed = size
            self._sketcher.sketch(lambda: thumbnail(flame, size.width(), size.height()), show)

    def done(self, result: int) -> None:
        self._previewed = QSize()  # a sketch that is still under way has nowhere to go
        super().done(result)
