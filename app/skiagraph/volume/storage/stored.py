"""What the readers take and give, and the steps that they share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from skiagraph.core.errors import FileError, note
from skiagraph.core.progress import report
from skiagraph.core.questions import FrameQuestion, Series, SeriesQuestion, can_ask
from skiagraph.files import limits, text
from skiagraph.files.numbers import samples_with_points
from skiagraph.files.source import FileBytes
from skiagraph.volume.blocks import Blocks
from skiagraph.volume.contours import Contours
from skiagraph.volume.hounsfield import Said
from skiagraph.volume.model import Level, Marked, Segment, Study
from skiagraph.volume.storage import headers

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])

_MOST_FRAMES_OFFERED = 10_000
_MOST_FRAMES_NAMED = 8
_LUMA = np.array([0.299, 0.587, 0.114])
_MM_PER_UNIT = {
    **dict.fromkeys(["m", "meter", "meters", "metre", "metres"], 1e3),
    **dict.fromkeys(["cm", "centimeter", "centimeters", "centimetre"], 10.0),
    **dict.fromkeys(["mm", "millimeter", "millimeters", "millimetre"], 1.0),
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"], 1e-3),
    **dict.fromkeys(["nm", "nanometer", "nanometers", "nanometre"], 1e-6),
    **dict.fromkeys(["å", "angstrom"], 1e-7),
    **dict.fromkeys(["pm", "picometer"], 1e-9),
}


@dataclass(frozen=True)
class Options:
    """The options of `load_volume` that readers heed."""

    shape: Sequence[int] | None = None
    dtype: DTypeLike | None = None
    byte_order: str | None = None
    header_bytes: int | None = None
    series: int | None = None
    frame: int | None = None
    mmap: bool | None = None
    stack: bool = False
    named: bool = False
    """The user listed the files, rather than their folder."""
    channel: int | str | None = None
    time: int | None = None
    found: dict[str, tuple[Sequence[str], int | None]] = field(default_factory=dict)
    """`chosen_frame` notes here the names of the "channels" and "times" that it met, and its choice."""

    @property
    def give_a_layout(self) -> bool:
        return any(part is not None for part in (self.shape, self.dtype, self.byte_order, self.header_bytes))


@dataclass(frozen=True)
class Stored:
    """A volume as its file gives it. The geometry is not checked yet."""

    data: np.ndarray | Blocks
    affine: np.ndarray = field(default_factory=lambda: np.eye(4))
    units: Said = None
    spaced: bool = True
    """False where a spacing of 1 is a guess that the user should hear of."""
    segments: Sequence[Segment] = ()
    layers: Sequence[np.ndarray] = ()
    study: Study | None = None
    contours: Contours | None = None
    levels: Sequence[Level] = ()
    kind: Marked = None


def place(spacing: ArrayLike, origin: ArrayLike = (0, 0, 0), axes: ArrayLike | None = None) -> np.ndarray:
    """An affine from a header's (x, y, z) values. `axes` has one direction a row."""
    affine = np.eye(4)
    affine[:3, :3] = np.transpose(np.eye(3) if axes is None else axes) * np.asarray(spacing, float)
    affine[:3, 3] = origin
    return affine


def with_axes(placed: np.ndarray, rows: Sequence[float] | None) -> np.ndarray:
    """Our own affine of 12 numbers, for a format that has only `placed`, unless that was changed since."""
    if rows is None or np.shape(rows) != (12,):
        return placed
    affine = np.vstack([np.reshape(rows, (3, 4)), [0, 0, 0, 1]]).astype(float)
    spacing, given = np.linalg.norm(affine[:3, :3], axis=0), placed[:3, 3]
    same_place = not given.any() or np.allclose(affine[:3, 3], given, rtol=1e-6, atol=1e-3 * spacing.min())
    return affine if same_place and np.allclose(spacing, placed.diagonal()[:3], rtol=1e-3, atol=0) else placed


def millimetres(unit: str, name: str) -> float:
    """The length of a header's unit."""
    unit = headers.key(unit).strip('"')
    if unit not in _MM_PER_UNIT and unit not in ("", "unknown", "pixel", "pixels"):
        note(f"{name} gives its spacing in {unit[:20]!r}, which is taken to mean millimetres.")
    return _MM_PER_UNIT.get(unit, 1.0)


def chosen_series(path: Path, series: Sequence[Series], options: Options, advice: str = "") -> int:
    if options.series is None and len(series) > 1:
        raise SeriesQuestion(path, series, advice)
    if not 0 <= (options.series or 0) < len(series):
        raise FileError(f"{path.name} has no series {options.series}: they run from 0 to {len(series) - 1}.")
    return options.series or 0


def chosen_frame(
    name: str,
    count: int,
    options: Options,
    axes: Mapping[str, Sequence[str]] | None = None,
    advice: str = "",
) -> int:
    """Which of a file's frames to read. `axes` names them, slowest first: {"channels": ["DAPI", "GFP"]}."""
    # Frames that the file does not explain are whichever the user asks for.
    by_channel = options.channel is not None and (options.time is None or options.channel not in (0, "0"))
    unnamed = "channels" if by_channel else "times"
    named = axes or {unnamed: [""] * min(count, limits.MAX_FILES)}
    sizes = [len(names) for names in named.values()] if axes else [count]
    roles = ["channels" if what == "colours" and "channels" not in named else what for what in named]
    wanted = {"channels": options.channel, "times": options.time}
    frame = 0
    if given := options.frame is not None or options.channel is options.time is None:
        frame = _numbered_frame(name, count, options, axes, advice)
    picks = [*map(int, np.unravel_index(frame, sizes))]
    for axis, (role, names) in enumerate(zip(roles, named.values(), strict=True)):
        if wanted.get(role) is not None or not given:
            picks[axis] = index_among(name, role, names, wanted.get(role))
        if len(names) > 1 or role not in options.found:
            options.found[role] = names, picks[axis]
    return int(np.ravel_multi_index(picks, sizes))


def index_among(name: str, what: str, names: Sequence[str], wanted: int | str | None) -> int:
    """Of a channel or time that is given by its number from 0, or else by its name."""
    if wanted is None:
        if len(names) > 1:
            flag = f"--{what[:-1]}" if what in ("channels", "times") else "--frame"
            note(f"{name} holds {len(names)} {what}. This is the first; {flag} N picks another.")
        return 0
    word = str(wanted).strip()
    if word.isdecimal() and len(word) < 10 and int(word) < len(names):
        return int(word)
    for fold in (str, str.casefold):
        if word and fold(word) in (folded := [*map(fold, names)]):
            return folded.index(fold(word))
    listed = ", ".join(f"{index} is {one[:40]}" for index, one in enumerate(names[:30]) if one)
    listed = listed if what == "channels" and listed else f"its {what} run from 0 to {len(names) - 1}"
    raise FileError(f"{name} has no {what[:-1]} {word[:40]}: {listed}.")


def _numbered_frame(
    name: str, count: int, options: Options, axes: Mapping[str, Sequence[str]] | None, advice: str
) -> int:
    if options.frame is not None:
        if not 0 <= options.frame < count:
            raise FileError(f"{name} has no frame {options.frame}: its frames run from 0 to {count - 1}.")
        return options.frame
    if count > 1:
        axes = {what: names for what, names in (axes or {}).items() if len(names) > 1}
        held = " of ".join(f"{len(names)} {what}" for what, names in axes.items())
        held = held or f"{count} time steps or channels"
        labels = [""] * count if count <= _MOST_FRAMES_OFFERED else []
        labels = [" ".join(parts) for parts in product(*axes.values())] if axes and labels else labels
        if can_ask() and labels:
            raise FrameQuestion(name, held, labels)
        listed = f" ({', '.join(labels)})" if axes and count <= _MOST_FRAMES_NAMED else ""
        flags = [f"--{what[:-1]}" for what in axes if what in ("channels", "times")]
        way = ", ".join(flags) + " or " * bool(flags) + "--frame N"
        note(f"{name} holds {held}{listed}. This is the first; {way} picks another. {advice}".rstrip())
    return 0


def single_frame(
    name: str,
    data: np.ndarray,
    options: Options,
    axes: Mapping[str, Sequence[str]] | None = None,
    advice: str = "",
) -> np.ndarray:
    """One volume, from an array whose axes after the third count time steps or channels."""
    frame = chosen_frame(name, math.prod(data.shape[3:]), options, axes, advice)
    place: tuple = (..., *np.unravel_index(frame, data.shape[3:])) if data.ndim > 3 else (...,)
    return data[place]


def single_channel(name: str, data: np.ndarray, options: Options) -> np.ndarray:
    """One value a voxel, from voxels whose last axis lists their channels."""
    channels = data.shape[-1]
    if channels == 1:
        return data[..., 0]
    coloured = channels in (3, 4) and data.dtype.kind == "u"
    names = ["red", "green", "blue", "alpha"][:channels] if coloured else [f"c{n}" for n in range(channels)]
    if coloured and options.frame is None and options.channel is None:
        options.found["channels"] = names, None
        note(f"{name} is in colour. This is its brightness; --frame N picks one channel.")
        return by_slice(name, data, data.dtype, lambda colours: np.rint(colours[..., :3] @ _LUMA))
    return data[..., chosen_frame(name, channels, options, {"channels": names})]


def frame_then_channel(name: str, frames: int, channels: int, options: Options) -> tuple[int, Options]:
    """For time steps whose voxels may have channels: the step, and the options for `single_channel`."""
    if channels == 1:
        return chosen_frame(name, frames, options), options
    if frames == 1:
        return 0, options
    return chosen_frame(name, frames, replace(options, channel=None)), replace(options, frame=None)


def by_slice(
    name: str, data: np.ndarray, dtype: DTypeLike, convert: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Convert a slice at a time, so that the temporaries stay small."""
    result = limits.allocate(name, data.shape[:3], dtype)
    for index, plane in enumerate(data):
        result[index] = convert(plane)
        report()
    return result


def rescaled(name: str, data: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """`slope * data + intercept`: whole numbers stay whole, and others become float32."""
    if (slope, intercept) == (1, 0):
        return data
    dtype: type = np.float64 if data.dtype == np.float64 else np.float32
    if data.dtype.kind in "iu" and slope % 1 == intercept % 1 == 0:
        ends = [float(end) * slope + intercept for end in (data.min(), data.max())]
        fits = (
            t for t in (np.int16, np.int32) if np.iinfo(t).min <= min(ends) <= max(ends) <= np.iinfo(t).max
        )
        dtype = next(fits, np.float64)
        if dtype != np.float64 and max(abs(slope), abs(intercept)) < 2**31:
            # Whatever overflows on the way comes back, since the result fits.
            factor, term = np.array([slope, intercept], np.int64).astype(dtype)
            return by_slice(name, data, dtype, lambda plane: plane.astype(dtype) * factor + term)
    return by_slice(name, data, dtype, lambda plane: plane * np.float64(slope) + intercept)


def read_block(
    source: FileBytes, shape: Sequence[int], dtype: DTypeLike, offset: int, options: Options
) -> np.ndarray:
    """The binary samples that a header describes. An `offset` of -1 means that they end the file."""
    if offset == -1:
        offset = source.size - limits.check_size(source.path.name, shape, dtype, in_memory=False)
    return source.array(shape, dtype, offset, mmap=options.mmap, rest="warn")


def read_numbers(source: FileBytes, shape: Sequence[int], dtype: DTypeLike, offset: int) -> np.ndarray:
    """Samples written out as text."""
    name, count = source.path.name, math.prod(shape)
    limits.check_size(name, shape, dtype)
    if count > source.size:
        raise FileError(f"{name} is too short for the {count} values that its header describes.")
    flat, done = limits.allocate(name, [count], dtype), 0
    with source.open(offset) as stream:
        rest = b""
        while done < count and (chunk := rest + (more := stream.read(2**20))):
            words = chunk.split()
            rest = words.pop() if more and len(words) > 1 and not chunk[-1:].isspace() else b""
            written = [word.rstrip(",") for word in text.decode(b" ".join(words[: count - done])).split()]
            values = np.array(samples_with_points(name, written), float)
            flat[done : done + len(values)] = values
            if flat.dtype.kind in "iu" and (flat[done : done + len(values)] != values).any():
                raise FileError(f"{name} holds values that its type, {flat.dtype}, cannot.")
            done += len(values)
            report(done / count)
    if done < count:
        raise FileError(f"{name} is truncated: it holds {done} values, and its header describes {count}.")
    return flat.reshape(shape)


def read_parts(
    name: str,
    files: list[str],
    shape: list[int],
    dtype: DTypeLike,
    read: Callable[[str | None, list[int]], np.ndarray],
) -> np.ndarray:
    """Samples that follow a header, or are shared equally among `files`. `read` gives one file's."""
    if len(files) < 2:
        return read(files[0] if files else None, shape)
    if math.prod(shape) % len(files):
        raise FileError(
            f"{name} lists {len(files)} files, which cannot share {limits.describe(shape, dtype)}."
        )
    data = limits.allocate(name, shape, dtype)
    for index, (file, part) in enumerate(zip(files, data.reshape(len(files), -1), strict=True)):
        part[:] = read(file, [part.size])
        report((index + 1) / len(files))
    return data


def numbered_names(name: str, pattern: str, first: int, last: int, step: int) -> list[str]:
    """The file names that a header's `slice%03d.raw 1 40 1` stands for."""
    numbers = range(first, last + (1 if step > 0 else -1), step or 1)
    if len(numbers) > limits.MAX_FILES:
        raise FileError(f"{name} lists {len(numbers):,} data files; the limit is {limits.MAX_FILES:,}.")
    return [pattern % number for number in numbers]


NUMBERED = r"([^%]*%0?\d?[di][^%]*?)\s+(-?\d{1,9})\s+(-?\d{1,9})\s+(-?\d{1,9})(?:\s+\d)?"
"""Matches such a pattern with its first number, last number and step."""
