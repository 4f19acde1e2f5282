"""X-ray spectra: a tube's, or a file's."""

import csv
import re
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from skiagraph.core.errors import FileError, ParameterError
from skiagraph.core.files import PathLike, reading
from skiagraph.core.inputs import report_input
from skiagraph.core.params import Params, Slider, Unit
from skiagraph.drr.physics.materials import per_mm, table
from skiagraph.files.numbers import samples_with_points
from skiagraph.files.text import read_text

_MOST_BINS = 20_000
_NUMBER = re.compile(r"[-+−]?([\d.,]+(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_BROKEN_BIN = re.compile(r"\d[\d.]*[,;\t].*|(?!# )[^:=]*[,;\t] *\d[\d.]*|\d\S* +[\d.]+|[\d.]+ +\d\S*")
_KEV_PER_UNIT = {"ev": 1e-3, "kev": 1.0, "mev": 1e3}


class Filtration(Params):
    Al: Annotated[float, Field(ge=0, le=100, title="Aluminium"), Unit("mm"), Slider(0, 10)] = 0
    """Aluminium in the beam, with the tube's own."""
    Cu: Annotated[float, Field(ge=0, le=10, title="Copper"), Unit("mm"), Slider(0, 1)] = 0
    """Copper in the beam."""


class Spectrum(Params):
    """Make one with `Spectrum.tube`, `load` or `create`."""

    kev: tuple[float, ...]
    """The middle of each bin, rising."""
    photons: tuple[float, ...]
    """In each bin, per mm² and mAs at 1 m. Only `mas` depends on their scale."""

    @model_validator(mode="after")
    def _is_a_spectrum(self) -> Self:
        kev, photons = np.array(self.kev), np.array(self.photons)
        if len(kev) != len(photons) or not 0 < len(kev) <= _MOST_BINS:
            raise ValueError(f"a spectrum needs 1 to {_MOST_BINS:,} energies, each with its photons")
        if (falls := np.flatnonzero(np.diff(kev) <= 0)).size:
            raise ValueError(f"the energies must rise, and {kev[falls[0] + 1]:g} follows {kev[falls[0]]:g}")
        if photons.min() < 0:
            raise ValueError(f"the photons at {kev[photons.argmin()]:g} keV are negative")
        if not 0 < photons.max() < 1e30:
            raise ValueError("it has no photons, or over 1e30")
        lit = kev[photons > 0]
        if not (lit[0] > 0 and 10 <= lit[-1] <= 10_000):
            raise ValueError(
                f"its photons have {lit[0]:g} to {lit[-1]:g} keV, and must end between 10 and 10,000. "
                "If the energies are in eV or MeV, say so in the heading"
            )
        return self

    @classmethod
    def tube(cls, kvp: float, filtration: Filtration | dict[str, float] | None = None) -> Self:
        """Of a tungsten anode at 12°, from 40 to 150 kV, behind so many mm of "Al" and "Cu", or 2.5 of Al."""
        tables = table("spectra")
        if not tables["kvp"][0] <= kvp <= tables["kvp"][-1]:
            raise ParameterError(f"kvp cannot be {kvp:g}: it should be from 40 to 150.")
        photons = np.maximum(1 - abs(tables["kvp"] - kvp), 0) @ tables["photons"]
        kev = tables["kev"][photons > 0]
        depth = sum(
            mm * per_mm(name, kev)
            for name, mm in Filtration.create(**dict({"Al": 2.5} if filtration is None else filtration))
        )
        return cls.create(kev=kev.tolist(), photons=(photons[photons > 0] * np.exp(-depth)).tolist())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a text file whose lines each hold an energy and the photons of its bin."""
        file = Path(path)
        report_input(file)
        with reading(file, "a spectrum"):
            headings, words = _columns(read_text(file).text)
            kev, photons = np.array(samples_with_points(file.name, words), float).reshape(-1, 2).T
            if not np.isfinite([kev, photons]).all():
                raise ValueError("it holds NaN or infinity")
        unit = re.search(r"(?<![a-z])([km]?ev)(?![a-z])", headings[-1].lower() if headings else "")
        order = slice(None, None, -1 if kev[0] > kev[-1] else 1)
        kev = kev * _KEV_PER_UNIT[unit[1] if unit else "kev"]
        try:
            return cls.create(kev=kev[order].tolist(), photons=photons[order].tolist())
        except ParameterError as error:
            raise FileError(f"{file.name} is not a usable spectrum: {error}") from None

    @property
    def mean_kev(self) -> float:
        return float(np.average(self.kev, weights=self.photons))

    @property
    def half_value_layer_mm(self) -> float:
        """The aluminium that halves the air kerma."""
        kev, photons = lit_bins(self)
        kerma, aluminium, mm = photons * per_mm("air_kerma", kev), per_mm("Al", kev), 0.0
        for _ in range(30):  # Newton's method on the logarithm, which is convex
            passed = kerma * np.exp(-aluminium * mm)
            mm += np.log(2 * passed.sum() / kerma.sum()) / np.average(aluminium, weights=passed)
        return float(mm)


def lit_bins(spectrum: Spectrum) -> tuple[np.ndarray, np.ndarray]:
    """The energies and photons of the bins that have any to speak of."""
    kev, photons = np.array(spectrum.kev), np.array(spectrum.photons)
    lit = photons > 1e-12 * photons.max()
    return kev[lit], photons[lit]


def _columns(text: str) -> tuple[list[str], list[str]]:
    """The lines above the numbers, and the numbers as written."""
    headings: list[str] = []
    words: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        content = line.partition("#")[0].strip(";, \t")
        if len(cells := _numbers(content)) > 2:
            raise ValueError(f"line {number} has {len(cells)} numbers; keep only the energy and the photons")
        if content and not cells and words:
            raise ValueError(f"line {number} is not an energy and a number of photons: {line[:40]!r}")
        if cells and not words and headings and _BROKEN_BIN.fullmatch(headings[-1]):
            raise ValueError(
                f"the line above line {number} is neither a heading nor a bin: {headings[-1][:40]!r}"
            )
        if not (cells or words):
            headings += [line.strip()] * bool(line.strip())
        words += cells
        if len(words) > 2 * _MOST_BINS:
            raise ValueError(f"it has over {_MOST_BINS:,} bins, the limit")
    if not words:
        raise ValueError("no line holds two numbers, an energy in keV and the photons at it")
    return headings, words


def _numbers(line: str) -> list[str]:
    """Of a line that starts with two. A comma is a decimal mark only where something else parts them."""
    for delimiter in ";\t ,":
        cells = [cell.strip(" ,") for cell in next(csv.reader([line], delimiter=delimiter), [])]
        cells = [*filter(None, cells)]
        if len(cells) > 1 and all(map(_NUMBER.fullmatch, cells[:2])):
            return [*filter(_NUMBER.fullmatch, cells)]
    return []
