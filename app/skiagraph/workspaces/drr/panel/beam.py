"""The tube's filters, a spectrum from a file, and a plot of the beam."""

import numpy as np
import pyqtgraph as pg
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QFileDialog, QLabel, QPushButton, QVBoxLayout, QWidget

from skiagraph.core.params import specs
from skiagraph.drr.imaging.settings import spectrum_of
from skiagraph.drr.params import DrrParams
from skiagraph.drr.physics.spectrum import Spectrum
from skiagraph.ui.controls import Form
from skiagraph.ui.plots import Plot, series_colour
from skiagraph.ui.session import Session
from skiagraph.ui.settings import Settings
from skiagraph.volume.model import Volume


class BeamQuality(QWidget):
    def __init__(self, session: Session[Volume, DrrParams]) -> None:
        super().__init__()
        self._session = session
        self._plotted: Spectrum | None = None
        self._plot: Plot | None = None  # it is slow to make, and most never unfold it
        self.filters = Form(session, at=("filtration",))
        self.summary, self.button = QLabel(), QPushButton()
        self.summary.setToolTip("The aluminium that halves the air kerma, and the photons' mean energy")
        self.button.setToolTip("A text file of energies in keV, each with its photons")
        self.button.clicked.connect(
            lambda: session.set(spectrum=None) if session.params.spectrum else self.load()
        )
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        for widget in (self.filters, self.summary, self.button):
            self._column.addWidget(widget)
        session.params_changed.connect(self._refresh)
        self._refresh()

    def load(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Load a spectrum", str(Settings().folder))[0]:
            self._session.set(spectrum=Spectrum.load(name))

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def _refresh(self) -> None:
        params = self._session.params
        of_tube, spectral = (
            only.test(params) for name in ("filtration", "detector") if (only := specs(DrrParams)[name].only)
        )
        self.filters.setVisible(of_tube)
        self.summary.setVisible(spectral)
        self.button.setText("Remove the spectrum" if params.spectrum else "Load a spectrum…")
        if spectral and self.isVisible():
            self._draw(spectrum_of(params))
        if self._plot:
            self._plot.setVisible(spectral)

    def _draw(self, spectrum: Spectrum) -> None:
        if self._plot is None:
            self._plot = Plot("Spectrum", bottom="keV")
            self._plot.hideAxis("left")
            self._plot.setFixedHeight(120)
            colour = series_colour(0)
            self.curve = self._plot.plot(pen=pg.mkPen(colour), fillLevel=0, brush=(*colour.getRgb()[:3], 70))
            self._column.insertWidget(1, self._plot)
        if spectrum is not self._plotted:
            self._plotted = spectrum
            self.curve.setData(spectrum.kev, np.divide(spectrum.photons, max(spectrum.photons)))
            self._plot.setRange(xRange=(0, max(150, spectrum.kev[-1])), yRange=(0, 1))
            self.summary.setText(
                f"Half-value layer {spectrum.half_value_layer_mm:.2f} mm Al, mean {spectrum.mean_kev:.0f} keV"
            )
