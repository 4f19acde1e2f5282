"""Radiographs."""

import json
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.files import output_suffix
from skiagraph.core.render import MAIN, Frame, Request
from skiagraph.drr.advice import advise, tell_guessed_units
from skiagraph.drr.attenuation import AIR_HU
from skiagraph.drr.formats.radiographs import FORMATS, OF_FLOATS, save_radiograph, save_with_masks
from skiagraph.drr.masks import Masks, host_zeros
from skiagraph.drr.params import DrrParams
from skiagraph.drr.registration.xrays import RECORD_KEY
from skiagraph.jobs.exporter import Exporter, Rendered, View
from skiagraph.volume import Volume
from skiagraph.volume.model import Study, study_of
from skiagraph.xray.geometry import Geometry, as_record
from skiagraph.xray.rays import Views


class Unseeded(DrrParams):
    """A picture whose seed was drawn, not given. It is finished whatever seed it was made with."""

    left_to_chance: ClassVar[tuple[str, ...]] = ("seed",)


class DrrExporter(Exporter[Volume, DrrParams]):
    key, settings, formats = "drr", DrrParams, FORMATS

    @property
    def _plain(self) -> Any:
        """Only a view shows X-rays."""
        return getattr(self.renderer, "plain", self.renderer)

    def _frame(self, params: DrrParams, view: View) -> Frame:
        self._advise(params)
        return super()._frame(params, view)

    def _text(self, params: DrrParams) -> dict[str, str]:
        return {RECORD_KEY: json.dumps(params.noise)} if params.noise else {}

    def _advise(self, params: DrrParams) -> None:
        advise(self._plain, params)
        tell_guessed_units(self.data, params.values)

    def _result(self, params: DrrParams, output: Path) -> Rendered:
        self._advise(params)
        suffix = output_suffix(output, FORMATS)
        if params.xray_file and not params.geometry:
            params = params.model_copy(
                update={"geometry": self.inputs["xray"].geometry(self._plain.gantry.centre)}
            )
        params = params.model_copy(
            update={"outlines": False, "processed": params.processed and suffix not in OF_FLOATS}
        )
        frame = self._plain.update(Request(params, {}))
        pixels = self._plain.read(MAIN, frame.pictures[MAIN])
        if pixels.size > 1 and (pixels == _through_air(params, frame.facts.hounsfield)).all():
            note("The picture is blank: the beam meets nothing but air.")
        facts = {
            "quantity": frame.facts.quantity,
            "geometry": as_record(frame.facts.geometry),
            "water_per_mm": frame.facts.water_per_mm,
            **params.noise,
        }
        if suffix == ".npz":
            masks = self._masks(params, frame.facts.geometry)
            return Rendered(
                partial(save_with_masks, output, pixels, masks, frame.facts), masks.stack.nbytes, facts
            )
        placing = (
            (self._plain.aiming.position(params, frame.facts.aim.beam), self._study(params))
            if suffix == ".dcm"
            else ()
        )
        return Rendered(partial(save_radiograph, output, pixels, frame.facts, *placing), pixels.nbytes, facts)

    def _masks(self, params: DrrParams, geometry: Geometry) -> Masks:
        names = self._plain.labels.names_of(params.structures)
        stack = host_zeros((len(names), 1, geometry.rows, geometry.columns))
        self._plain.measure(self._plain.aiming.aim(params).params, Views.of([geometry]), stack)
        return Masks(names, stack[:, 0])

    def _study(self, params: DrrParams) -> Study | None:
        study = study_of(self.data)
        if params.join_study and not (study.frame and "StudyInstanceUID" in study.details):
            raise ParameterError(
                f"{self.data.name} names no DICOM study and frame of reference, so there is none to join."
            )
        return study if params.join_study else None


def _through_air(params: DrrParams, hounsfield: bool) -> float:
    if params.projection == "xray":
        return float(params.quantity == "intensity")
    return AIR_HU if hounsfield else 0.0


EXPORTER = DrrExporter
