"""A registration's result, and its files."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, ParameterError
from skiagraph.core.files import PathLike, output_suffix, reading, replacing
from skiagraph.core.inputs import report_input
from skiagraph.core.pictures import write_png
from skiagraph.drr.registration.comparing import compared, fitted_within
from skiagraph.files.text import read_text
from skiagraph.xray.rigid import checked

FORMATS = {".json": "Rigid transform", ".tfm": "ITK transform, for 3D Slicer"}
DIRECTION = (
    "The transform times a point (x, y, z, 1) of the CT, in LPS mm, "
    "gives where that point was when the X-rays were taken."
)

OVERLAY_KEY = "skiagraph-overlay"
TFM_REMARK = "# Registered by Skiagraph. As ITK has it, this leads from the X-rays' space to the CT's."

_VERSION = 1
_OVERLAY_SIDE = 768


@dataclass(frozen=True, eq=False)
class Fit:
    """What `register` found."""

    transform: np.ndarray
    """4 x 4 in LPS mm. It moves the CT to where it was when the X-rays were taken, or is the start."""
    score: float
    """The mean local correlation, up to 1, of the view that matches worst."""
    good: bool
    message: str
    """Why it is not good."""
    attempt: np.ndarray
    """The best transform that was found, good or not."""
    history: list[tuple[np.ndarray, float]] = field(repr=False)
    """The leading transform and its score, after each step."""
    _pairs: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = field(repr=False)

    @cached_property
    def overlays(self) -> list[np.ndarray]:
        """For each view, as RGBA: the X-ray with the edges of the CT at the `attempt`."""
        return [
            compared("edges", *(fitted_within(one, size, _OVERLAY_SIDE) for one in (xray, radiograph)))
            for xray, radiograph, size in self._pairs
        ]

    def save(self, path: PathLike) -> None:
        """Write a .json file, an ITK .tfm, or the overlays side by side as a .png."""
        if output_suffix(Path(path), [*FORMATS, ".png"]) != ".png":
            save_transform(Path(path), self.transform, record_of(self))
            return
        tallest = max(map(len, self.overlays))
        padded = [np.pad(one, ((0, tallest - len(one)), (0, 0), (0, 0))) for one in self.overlays]
        write_png(Path(path), np.hstack(padded), {OVERLAY_KEY: f"score {self.score:.4f}"})


def record_of(fit: Fit) -> dict[str, Any]:
    failure = {} if fit.good else {"message": fit.message, "attempt": fit.attempt.tolist()}
    return {"transform": fit.transform.tolist(), "score": round(fit.score, 4), "good": fit.good, **failure}


def save_transform(path: Path, transform: np.ndarray, more: dict[str, Any] | None = None) -> None:
    if output_suffix(path, FORMATS) == ".json":
        record = {
            "version": _VERSION,
            "direction": DIRECTION,
            "transform": transform.tolist(),
            **(more or {}),
        }
        text = (
            "{\n"
            + ",\n".join(f"  {json.dumps(name)}: {json.dumps(one)}" for name, one in record.items())
            + "\n}\n"
        )
    else:
        back = np.linalg.inv(transform)  # ITK's transforms lead from the result to what is resampled
        numbers = " ".join(map(repr, [*back[:3, :3].ravel().tolist(), *back[:3, 3].tolist()]))
        text = (
            f"#Insight Transform File V1.0\n{TFM_REMARK}\n#Transform 0\n"
            f"Transform: AffineTransform_double_3_3\nParameters: {numbers}\nFixedParameters: 0 0 0\n"
        )
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")


def load_transform(path: PathLike) -> np.ndarray:
    """From the JSON file that `save_transform` writes."""
    file = Path(path)
    report_input(file)
    if file.suffix.lower() == ".tfm":
        raise FileError(f"{file.name} is for ITK. Give the .json file that was written with it.")
    with reading(file, "a transform in JSON"):
        stored = json.loads(read_text(file).text)
        if isinstance(stored, dict) and stored.get("good") is False:
            raise FileError(f"{file.name} is the record of a fit that failed, and holds only its start.")
        try:
            return checked(
                stored["transform"] if isinstance(stored, dict) else stored, "its transform"
            ).reshape(4, 4)
        except ParameterError as error:
            raise FileError(f"{file.name} is not usable: {error}") from None
