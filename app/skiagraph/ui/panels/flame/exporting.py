"""What the Export menu offers for flames, and the dialog that asks for size and quality."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from skiagraph.core.params import specs
from skiagraph.core.render import Backend
from skiagraph.flame.formats import save_flames
from skiagraph.flame.model import Flame
from skiagraph.flame.output import Output, write_animation, write_picture, write_stills
from skiagraph.flame.params import FlameParams
from skiagraph.ui.controls import Control
from skiagraph.ui.panels.base import Export

_PICTURES = {".png": "PNG picture, with the flame inside", ".ppm": "PPM picture"}
_FLAMES = {".flame": "Flame file", ".flam3": "Flame file"}
_STILL = ("size", "quality", "supersample", "bits", "transparent", "early_clip")
_FRAMES = 160


class OutputDialog(QDialog):
    def __init__(
        self, parent: QWidget, title: str, output: Output, flame: Flame, names: Sequence[str]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title.rstrip("…"))
        self.setMinimumWidth(360)
        self.output = output
        self.controls: dict[str, Control] = {}
        layout = QVBoxLayout(self)
        for name in names:
            self.controls[name] = control = Control(
                specs(Output)[name], partial(self._change, name), lambda _: None
            )
            if name in ("size", "quality", "supersample", "motion_blur"):
                control.show_numbers(getattr(flame, name, flame.temporal_filter_width))
            control.show_value(getattr(output, name))
            layout.addWidget(control)
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout.addWidget(buttons)

    def _change(self, name: str, value: Any) -> None:
        try:
            self.output = self.output.replace(**{name: value})
        finally:
            self.controls[name].show_value(getattr(self.output, name), force=True)


class Exporter:
    """Remembers the settings of the last export, and the flames that have been saved."""

    def __init__(self, parent: QWidget) -> None:
        self._parent = parent
        self._chosen: dict[str, Any] = {}
        self.saved: list[Flame] = []

    def _save(self, flames: list[Flame], path: Path) -> None:
        save_flames(path, flames)
        self.saved += flames

    def exports(self, pack: list[Flame], params: FlameParams, backend: Backend) -> list[Export]:
        flame = params.flame
        # A file's own quality is often that of a preview, so the view's target is the better start.
        start = Output(
            quality=params.quality, transparent=params.transparent, seed=params.seed, method=params.method
        )

        def rendering(title: str, write: Callable[..., None], flames: Any, **frames: int) -> Export:
            names = (*_STILL, *frames, *["motion_blur"] * bool(frames))
            output = start.replace(**frames | {k: v for k, v in self._chosen.items() if k in names})

            def bound(chosen: Output) -> Callable[[Path], None]:
                return lambda path: write(path, flames, chosen, backend)

            def ask() -> Export | None:
                dialog = OutputDialog(self._parent, title, output, flame, names)
                accepted, chosen = dialog.exec(), dialog.output
                dialog.deleteLater()
                if not accepted:
                    return None
                self._chosen |= {
                    n: getattr(chosen, n) for n in names if getattr(chosen, n) != getattr(output, n)
                }
                formats = {".png": _PICTURES[".png"]} if chosen.transparent else _PICTURES
                return Export(title, formats, bound(chosen))

            return Export(title, _PICTURES, bound(output), ask)

        found = [
            rendering("Picture", write_picture, [flame]),
            Export("This flame", _FLAMES, partial(self._save, [flame])),
            rendering("Frames of a loop", write_animation, [flame], loop=_FRAMES),
        ]
        if len(pack) > 1:
            pair = [flame, pack[(params.index + 1) % len(pack)]]
            found += [
                rendering(
                    "Frames of a transition to the next flame", write_animation, pair, transition=_FRAMES
                ),
                Export("All flames", _FLAMES, partial(self._save, pack)),
                rendering("Pictures of all flames", write_stills, dict(enumerate(pack))),
            ]
        return found
