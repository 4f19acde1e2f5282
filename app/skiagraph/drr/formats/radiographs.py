"""Writing a radiograph, with what is needed to get its values and its geometry back."""

import json
from pathlib import Path

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.files import output_suffix, replacing
from skiagraph.core.pictures import SOFTWARE, write_npy, write_png
from skiagraph.drr.facts import Facts
from skiagraph.drr.masks import Masks
from skiagraph.drr.registration.xrays import RECORD_KEY
from skiagraph.drr.treatment.room import PatientPosition
from skiagraph.volume.model import Study
from skiagraph.xray.geometry import as_record

FORMATS = {
    ".png": "16-bit PNG",
    ".tif": "16-bit TIFF",
    ".tiff": "16-bit TIFF",
    ".float.tif": "Float TIFF",
    ".float.tiff": "Float TIFF",
    ".dcm": "DICOM RT Image",
    ".npy": "NumPy array",
    ".npz": "Picture and masks",
}
OF_FLOATS = ".float.tif", ".float.tiff", ".npy", ".npz"

_VERSION = 1


def save_with_masks(path: Path, pixels: np.ndarray, masks: Masks, facts: Facts) -> None:
    labels, names = np.array([*masks.names]), np.array([*masks.names.values()], str)
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(
            file,
            picture=pixels,
            masks=np.asarray(masks.stack),
            labels=labels,
            names=names,
            matrix=facts.geometry.matrix,
        )


def save_radiograph(
    path: Path,
    pixels: np.ndarray,
    facts: Facts,
    position: PatientPosition = "HFS",
    study: Study | None = None,
) -> None:
    """The last two are for DICOM."""
    suffix = output_suffix(path, FORMATS)
    if suffix == ".npy":
        write_npy(path, pixels)
        return
    stored, slope, intercept = (
        (pixels, 1.0, 0.0) if ".float" in suffix else _sixteen_bits(pixels, facts.full_scale)
    )
    record = {
        "version": _VERSION,
        "content": "digitally reconstructed radiograph",
        "quantity": facts.quantity,
        "slope": slope,
        "intercept": intercept,
        "geometry": as_record(facts.geometry),
        **facts.noise,
    }
    if suffix == ".png":
        write_png(path, stored, {RECORD_KEY: json.dumps(record)})
    elif suffix == ".dcm":
        from skiagraph.drr.formats.rt_image import rt_image

        with replacing(path) as scratch:
            rt_image(stored, slope, intercept, facts, json.dumps(record), position, study).save_as(
                scratch, enforce_file_format=True
            )
    else:
        import tifffile

        per_cm = [min(max(10 / pitch, 1e-9), 1e9) for pitch in facts.geometry.pixel_size_mm]
        with replacing(path) as scratch:
            tifffile.imwrite(
                scratch,
                stored,
                photometric="minisblack",
                description=json.dumps(record),
                metadata=None,
                software=SOFTWARE,
                resolution=(per_cm[0], per_cm[1]),
                resolutionunit="CENTIMETER",
            )


def _sixteen_bits(pixels: np.ndarray, scale: tuple[float, float]) -> tuple[np.ndarray, float, float]:
    """Levels, and the slope and intercept that turn them back into values. Nothing is clipped."""
    low, high = min(scale[0], float(pixels.min())), max(scale[1], float(pixels.max()))
    slope = (high - low) / 65535 or 1.0
    if max(scale[0] - low, high - scale[1]) > slope:
        note(f"This view exceeds the volume's usual scale, so its 16 bits span {low:.4g} to {high:.4g}.")
    else:
        low, slope = scale[0], (scale[1] - scale[0]) / 65535 or 1.0
    return np.rint((pixels - low) / slope).clip(0, 65535).astype(np.uint16), slope, low
