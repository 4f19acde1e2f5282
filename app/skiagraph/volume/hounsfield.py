"""Whether a volume holds Hounsfield units. No common format but DICOM has a field for that."""

import re

import numpy as np

_SAMPLES = 2**18
_PADDING = (-1500, -2000, -2048, -3024, -8192)


def mark(hounsfield: bool) -> str:
    """What we put in a header's free text. The 1 is the mark's version."""
    return f"skiagraph 1 values {'HU' if hounsfield else 'raw'}"


def marked(free_text: str) -> bool | None:
    match = re.search(r"skiagraph \d+ values (HU|raw)", free_text, re.I)
    return match[1].upper() == "HU" if match else None


def looks_like_ct(data: np.ndarray) -> bool:
    """CT has a peak at air or at a scanner's padding value, and next to nothing just below air."""
    if data.dtype.kind not in "if" or data.itemsize == 1:
        return False
    # Whole rows from a few slices, so that a mapped file is barely touched.
    planes = data[:: max(1, len(data) // 16)]
    sample = planes[:, :: max(1, planes.size // _SAMPLES)]
    air = np.count_nonzero((sample >= -1100) & (sample <= -900)) + np.count_nonzero(np.isin(sample, _PADDING))
    below = np.count_nonzero((sample >= -1450) & (sample <= -1250))
    return bool(air > 0.005 * sample.size and air > 20 * below)
