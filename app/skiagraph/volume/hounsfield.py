"""Whether a volume holds Hounsfield units: the word of its file, or else what its values show."""

import re
from typing import Literal, get_args

import numpy as np

from skiagraph.volume.blocks import Blocks
from skiagraph.volume.model import Marked, Units, Volume

Said = Units | Literal["CT"] | None
"""What a file says of its values. "CT" names only the kind of scan."""

_SAMPLES = 2**16
_PADDING = (-1500, -2000, -2048, -3024, -8192)
_OFFSET = 1024


def mark_of(volume: Volume) -> str:
    """What we put in a header's free text. The 1 is the mark's version."""
    kind = " as labels" if volume.labels and not volume.segments else " as mask" * volume.mask
    return f"skiagraph 1 values {volume.units}{kind}"


def kind_marked(free_text: str) -> Marked:
    found = re.search(r"skiagraph \d+ values [a-z ]{1,20} as (labels|mask)", free_text, re.I)
    return None if not found else "mask" if found[1].lower() == "mask" else "labels"


def marked(free_text: str) -> Units | None:
    found = (one for one in get_args(Units) if re.search(rf"skiagraph \d+ values {one}", free_text, re.I))
    return next(found, None)


def of_modality(modality: str) -> Said:
    """By DICOM's code. "Other" and "secondary capture" may be a CT that has passed through some program."""
    return "CT" if modality == "CT" else None if modality in ("", "OT", "SC", "OTHER", "UNKNOWN") else "raw"


def units_of(data: np.ndarray | Blocks, said: Said, *, never_ask: bool = False) -> Units:
    if said in ("HU", "raw"):
        return said
    values = _sample(data)
    if said == "CT":
        return "maybe offset HU" if not never_ask and _is_offset_scan(values) else "HU"
    if never_ask:
        air = _air(values)
        found = data.dtype.kind in "if" and air > 0.005 and air > 20 * _share(values, -1450, -1250)
        return "probably HU" if found else "probably raw"
    judged = "probably raw" if data.dtype.itemsize == 1 or not values.size else _judged(values, data.dtype)
    if said is None or said == judged:
        return judged
    if not said.startswith("probably") or not judged.startswith("probably"):
        return said  # a doubt stands until the user settles it, and an earlier guess settles a new one
    return "unknown" if said == "probably HU" else judged


def _sample(data: np.ndarray | Blocks) -> np.ndarray:
    """Whole rows from a few slices, so that a mapped file is barely touched."""
    if isinstance(data, Blocks):  # rows through its middle, which lie in few chunks
        z, y, x = (size // 2 for size in data.shape)
        data = data[z : z + 2, y : y + 32, max(0, x - 1024) : x + 1024]
    planes = data[:: max(1, len(data) // 16)]
    values = planes[:, :: max(1, planes.size // _SAMPLES)].astype(np.float32).ravel()
    return values[np.isfinite(values)]


def _judged(values: np.ndarray, dtype: np.dtype) -> Units:
    if _is_offset_scan(values):
        return "maybe offset HU"
    values = _without_fill(values)
    least, low, middle, high = np.quantile(values, [0.002, 0.02, 0.5, 0.98])
    if dtype.kind == "i" and least > -80 and high < 300 and _is_noisy(values) and not _has_fat(values):
        return "unknown"  # water, brain or one organ
    if least < -1250 or high - low < 20:  # far below air, or too narrow for the noise of a CT
        return "probably HU" if _has_air(values) else "probably raw"
    if _has_air(values) or _has_fat(values):
        return "probably HU"
    if _is_balanced(values) or _is_even(values):
        return "probably raw"
    dark_background = least >= max(-30, -high / 20) and low < 10  # as around the head in MR
    if least >= 0 and (_has_fat(values - _OFFSET) or (not dark_background and 850 < middle < 1700)):
        return "maybe offset HU"
    if least >= 0 and not dark_background and _is_offset_lung(values):
        return "maybe offset HU"
    bright = middle > 1000 and least > -30
    return "probably raw" if dtype.kind == "u" or dark_background or bright else "unknown"


def _without_fill(values: np.ndarray) -> np.ndarray:
    """Padding becomes air. Zeros around a masked organ, which would outvote its values, are dropped."""
    padded = np.isin(values, _PADDING)
    if (floor := values.min()) < -1000 and np.mean((values > floor) & (values < -1250)) < 0.002:
        padded |= values == floor
    if padded.mean() > 0.005:
        values = np.where(padded, -1000, values)
    return values[values != 0] if floor < 0 and np.mean(values == 0) > 0.2 else values


def _share(values: np.ndarray, low: float, high: float) -> float:
    return np.count_nonzero((values >= low) & (values <= high)) / max(values.size, 1)


def _air(values: np.ndarray) -> float:
    return _share(values, -1100, -900) + np.count_nonzero(np.isin(values, _PADDING)) / max(values.size, 1)


def _has_air(values: np.ndarray) -> bool:
    """A peak at air or lung, with little between that and fat, and next to nothing below."""
    air = _share(values, -1100, -800)
    return air > 0.005 and air > 20 * _share(values, -1450, -1250) and air > 1.2 * _share(values, -650, -350)


def _has_fat(values: np.ndarray) -> bool:
    """A peak near -100 that falls steeply on its far side, and is not the flank of a hump at 0."""
    fat = _share(values, -130, -80)
    return fat > 0.01 and fat > 4 * _share(values, -250, -200) and fat > 1.2 * _share(values, -65, -15)


def _is_offset_scan(values: np.ndarray) -> bool:
    """Air near 0, little up to 700, and soft tissue near 1024."""
    values = values[values != values.min(initial=-100)]  # padding
    if not values.size or np.quantile(values, 0.002) < -100 or not _has_air(values - _OFFSET):
        return False
    body = values[values > 500] - _OFFSET
    return _share(body, -200, 200) > 0.3 and _share(body, -200, 200) > 2 * _share(body, -520, -320)


def _is_offset_lung(values: np.ndarray) -> bool:
    """Most lie a little above air, and vessels and bone make a long tail."""
    middle, top = np.quantile(values - _OFFSET, [0.5, 0.995])
    return bool(-980 < middle < -300 and middle + 200 < top < 1600) and _is_noisy(values)


def _is_noisy(values: np.ndarray) -> bool:
    """Most differ from their neighbour, unlike labels, and not steadily, as in a ramp."""
    inside = values[values != 0].astype(np.float64)
    if inside.size < 100 or np.unique(inside).size < 20:
        return False
    near, far = (np.abs(inside[step:] - inside[:-step]) for step in (1, 4))
    return bool(np.mean(near > 0) > 0.5 and far.mean() < 3.5 * near.mean())


def _is_balanced(values: np.ndarray) -> bool:
    """As much below 0 as above, as in a phase or a difference."""
    below, above = np.quantile(values, [[0.02, 0.1, 0.25, 0.5], [0.98, 0.9, 0.75, 0.5]])
    return bool(np.abs(below + above).max() < 0.05 * (above[0] - below[0]))


def _is_even(values: np.ndarray) -> bool:
    """Without any peak, as in a ramp or a wrapped phase."""
    steps = np.diff(np.quantile(values, np.linspace(0.02, 0.98, 7)))
    return bool(steps.max() < 1.5 * steps.min())
