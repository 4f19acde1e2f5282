"""The colour of a label, which is the same in the window and in every file."""

import numpy as np
from numpy.typing import ArrayLike


def label_colours(labels: ArrayLike) -> np.ndarray:
    """uint8 RGB along a new last axis. Label 0 is black, and every other has one channel at 255.

    Hue steps by the golden ratio, so that close numbers differ most, and paleness by the root of 2.
    It is all uint32 arithmetic, which a kernel can repeat to the bit.
    """
    label = np.asarray(labels).astype(np.uint32)[..., None]
    hue = (label * np.uint32(0x9E3779B9) >> 16) * 6 >> 8  # 256 to each sixth of the circle
    saturation = 255 - (label * np.uint32(0x6A09E667) >> 25)
    turned = ((hue + np.array([1280, 768, 256], np.uint32)) % 1536).astype(np.int32)
    lack = np.clip(np.minimum(turned, 1024 - turned), 0, 256)
    return np.where(label, 255 - (lack * saturation >> 8), 0).astype(np.uint8)
