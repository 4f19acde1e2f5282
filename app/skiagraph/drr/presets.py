"""Examinations, as a radiography room sets them up."""

from dataclasses import dataclass
from typing import Any, Literal

from skiagraph.drr.physics.spectrum import Filtration

PresetName = Literal[
    "chest-pa", "chest-lateral", "skull", "skull-lateral", "spine", "spine-lateral", "pelvis", "c-arm"
]
Region = Literal["lungs", "top", "spine", "bottom", "middle"]


@dataclass(frozen=True)
class Preset:
    region: Region
    """What the field is centred on."""
    largest_field_mm: tuple[float, float]
    air_gap_mm: float
    """From the patient to the detector."""
    values: dict[str, Any]
    """Of the parameters. Every preset gives the same ones."""


def is_hung_mirrored(angle: float) -> bool:
    """Radiographs are hung so that the patient faces the viewer, or the left."""
    return 135 < angle % 360 < 315


def _values(
    angle: float, distance: float, kvp: float, copper: float, grid: float, **others: Any
) -> dict[str, Any]:
    return {
        "angle": angle,
        "mirrored": is_hung_mirrored(angle),
        "source_to_detector": distance,
        "kvp": kvp,
        "filtration": Filtration(Al=3, Cu=copper),
        "detector": "csi",
        "scatter": True,
        "grid_ratio": grid,
        "focal_spot": 1.0,
        "detector_blur": 0.12,
        "remove_couch": True,
        "processed": True,
        "equalisation": 0.5,
        **others,
    }


PRESETS: dict[PresetName, Preset] = {
    "chest-pa": Preset("lungs", (430, 430), 30, _values(180, 1800, 120, 0.1, 12)),
    "chest-lateral": Preset("lungs", (430, 430), 30, _values(270, 1800, 125, 0.1, 12)),
    "skull": Preset("top", (240, 300), 30, _values(0, 1150, 75, 0, 10, focal_spot=0.6)),
    "skull-lateral": Preset("top", (300, 300), 30, _values(270, 1150, 70, 0, 10, focal_spot=0.6)),
    "spine": Preset("spine", (180, 430), 60, _values(0, 1150, 80, 0, 12, equalisation=0.7)),
    "spine-lateral": Preset("spine", (200, 430), 60, _values(270, 1150, 90, 0, 12, equalisation=0.7)),
    "pelvis": Preset("bottom", (430, 350), 60, _values(0, 1150, 80, 0.1, 12)),
    "c-arm": Preset(
        "middle", (300, 300), 150, _values(180, 1000, 75, 0.1, 8, focal_spot=0.6, detector_blur=0.2)
    ),
}
