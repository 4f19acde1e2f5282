"""Attenuation by energy, from the shipped tables."""

from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Substance = Literal["iodine", "titanium", "steel"]

CT_WATER_PER_MM = 0.02
CT_KEV = 64.06
"""Where water has that attenuation. Hounsfield units are taken as measured at this energy."""


@cache
def table(name: str) -> dict[str, np.ndarray]:
    with np.load(Path(__file__).parent / "tables" / f"{name}.npz") as stored:
        return dict(stored)


@cache
def _logarithms(name: str) -> np.ndarray:
    return np.log(table("attenuation")[name])


def per_mm(material: str, kev: ArrayLike) -> np.ndarray:
    """With coherent scatter. Iodine's is that of 1 mg/ml."""
    return np.exp(np.interp(np.log(kev), _logarithms("kev"), _logarithms(material)))
