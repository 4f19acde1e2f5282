"""The timing panel's page that plots each method's time over half a turn."""

from typing import get_args

import pyqtgraph as pg
from PyQt6.QtWidgets import QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from skiagraph.core.progress import report, share
from skiagraph.core.render import Backend
from skiagraph.core.timing import recording
from skiagraph.drr.engine import renderer
from skiagraph.drr.params import DrrParams
from skiagraph.ui.host import Host
from skiagraph.ui.plots import Plot, series_colour
from skiagraph.ui.session import Session
from skiagraph.volume.model import Volume
from skiagraph.xray.rays import Method

METHODS = get_args(Method)
_CPU_SIDE = 256  # pixels, so that a sweep takes seconds
_OF_TRACING = (
    *("tilt", "roll", "translation", "isocentre", "beam", "source_to_axis", "source_to_detector"),
    *("detector_offset", "projection", "values", "threshold", "crop_x", "crop_y", "crop_z", "skip_empty"),
)


class TimeByAngle(QWidget):
    def __init__(self, session: Session[Volume, DrrParams], host: Host) -> None:
        super().__init__()
        self._session, self._host = session, host
        self.button = QPushButton("Sweep 0° to 180°")
        self.button.setToolTip("Time every method at each gantry angle, on this volume with these settings")
        self.button.clicked.connect(self._run)
        self.key = QLabel()
        self.key.setToolTip("Each method's mean time, and its slowest angle's time over its fastest")
        self._plot = Plot("Time by angle", "ms")
        self._plot.getAxis("bottom").setTicks([[(angle, f"{angle}°") for angle in range(0, 181, 30)]])
        self._plot.setXRange(0, 180)
        self.curves = {
            method: self._plot.plot(pen=pg.mkPen(series_colour(index), width=2), antialias=True)
            for index, method in enumerate(METHODS)
        }
        side, row = QVBoxLayout(), QHBoxLayout(self)
        side.addWidget(self.button)
        side.addWidget(self.key, 1)
        row.setContentsMargins(8, 4, 0, 0)
        row.addLayout(side)
        row.addWidget(self._plot, 1)
        session.data_changed.connect(self._clear)

    def _clear(self) -> None:
        self.key.clear()
        for curve in self.curves.values():
            curve.setData([], [])

    def _run(self) -> None:
        volume, backend, params = self._session.data, self._host.backend, self._session.params
        assert volume
        shrink = min(_CPU_SIDE / max(params.size), 1) if backend == "cpu" else 1
        params = DrrParams.create(
            **{name: getattr(params, name) for name in _OF_TRACING},
            size=[max(round(side * shrink), 1) for side in params.size],
            pixel_pitch=params.pixel_pitch and params.pixel_pitch / shrink,
        )
        angles = range(0, 181, 15 if backend == "cpu" else 5)

        def show(times: dict[str, list[float]]) -> None:
            if self._session.data is volume:
                self._show(angles, times, params)

        self._host.run("Timing each angle", lambda: _sweep(volume, params, backend, angles), show)

    def _show(self, angles: range, times: dict[str, list[float]], params: DrrParams) -> None:
        rows = []
        for index, (method, ms) in enumerate(times.items()):
            self.curves[method].setData(list(angles), ms)
            rows.append(
                f'<tr><td><font color="{series_colour(index).name()}">■</font> {method}&ensp;</td>'
                f"<td>{sum(ms) / len(ms):.3g} ms&ensp;</td><td>× {max(ms) / max(min(ms), 1e-6):.2f}</td></tr>"
            )
        self.key.setText(f"<table>{''.join(rows)}</table>{params.size[0]} × {params.size[1]} pixels")
        self._plot.setYRange(0, max(map(max, times.values())))


def _sweep(volume: Volume, params: DrrParams, backend: Backend, angles: range) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {method: [] for method in METHODS}
    cases = [(method, angle) for method in METHODS for angle in angles]
    with renderer(volume, backend) as projector:
        projector.result(params)  # converts the volume, and compiles
        for index, (method, angle) in enumerate(cases):
            report(index / len(cases))
            runs = []
            for _ in range(1 if backend == "cpu" else 3):
                with share(index / len(cases), (index + 1) / len(cases)), recording() as recorded:
                    projector.result(params.replace(method=method, angle=angle))
                runs.append(recorded.spans()[method].ms)
            times[method].append(min(runs))
    return times
