"""RTK's circular geometry, with the stack of its projections."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree

from skiagraph.core.errors import FileError
from skiagraph.core.inputs import report_input
from skiagraph.core.paths import as_path
from skiagraph.core.progress import report
from skiagraph.core.questions import OptionQuestion
from skiagraph.files import text
from skiagraph.files.numbers import in_header
from skiagraph.files.source import FileBytes
from skiagraph.recon.formats import pictures
from skiagraph.recon.formats.stored import LONGEST_MM, SHORTEST_MM, Options, Stored
from skiagraph.volume.formats import identify
from skiagraph.xray.rays import Views

_TO_LPS = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
"""RTK's frame is IEC 61217's. This rotation lays a patient in it head first and supine."""
_STACKS = (".mha", ".mhd", ".nrrd", ".nhdr")
_NUMBERS = (
    "GantryAngle", "OutOfPlaneAngle", "InPlaneAngle", "SourceToIsocenterDistance", "SourceToDetectorDistance",
    "SourceOffsetX", "SourceOffsetY", "ProjectionOffsetX", "ProjectionOffsetY", "RadiusCylindricalDetector",
)  # fmt: skip
_PARALLEL_MM = 1000


def read(paths: list[Path], options: Options) -> Stored:
    path, *others = paths
    frames, parallel = _frames(path)
    file = as_path(options.projections) if options.projections else _stack_among(path, others)
    if file.is_dir() or identify(FileBytes(file)) not in ("metaimage", "nrrd", "nifti"):
        raise FileError(
            f"{file.name} does not give its pixels' place on the detector, which {path.name} needs. "
            "Save the projections as one .mha, .mhd or .nrrd file."
        )
    stack = pictures.read_stack(file)
    count, rows, columns = stack.data.shape
    if count != len(frames):
        raise FileError(
            f"{path.name} has {len(frames):,} projections, but {file.name} has {count:,} pictures."
        )
    steps, origin = stack.affine[:2, :2].T, stack.affine[:2, 3]
    pitch, middle = np.linalg.norm(steps, axis=1), origin + ((columns - 1) / 2, (rows - 1) / 2) @ steps
    if not (np.abs([*pitch, *middle]).max() <= LONGEST_MM and abs(np.linalg.det(steps)) > SHORTEST_MM**2):
        raise FileError(f"{file.name} gives no usable origin and spacing for its pixels.")
    plane, shift = frames[:, :2], middle @ frames[:, :2]
    ends = frames[:, 2] + shift, frames[:, 3] + shift * parallel[:, None]
    vectors = np.concatenate([steps / pitch[:, None] @ plane, np.stack(ends, axis=1)], axis=1) @ _TO_LPS.T
    views = Views(rows, columns, vectors, np.tile(pitch, (count, 1)), parallel)
    return Stored(stack.data, views, logged=stack.data.dtype.kind == "f")


def _stack_among(path: Path, given: list[Path]) -> Path:
    report_input(path.parent)
    found = given or [
        one for one in path.parent.iterdir() if one.suffix.lower() in _STACKS and one.name[0] != "."
    ]
    found = [one for one in found if "proj" in one.name.lower()] or found
    if len(found) != 1:
        held = "several stacks lie" if found else "no .mha, .mhd or .nrrd file lies"
        message = f"{path.name} holds no pictures, and {held} beside it. Name them with --projections FILE."
        raise OptionQuestion(path, message, "scan")
    return found[0]


def _frames(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each view's u, v, detector origin and source in RTK's frame, and whether it is parallel."""
    root = ElementTree.fromstring(text.read_text(path).text.strip())
    if root.tag != "RTKThreeDCircularGeometry" or root.get("version") not in ("2", "3"):
        raise FileError(f"{path.name} is not an RTK geometry of version 2 or 3.")
    projections = root.findall("Projection")
    pictures.check_count(path.name, len(projections))
    shared = {name: _numbers(path, root, name, [0])[0] for name in _NUMBERS}
    table = [[_numbers(path, one, name, [shared[name]])[0] for name in _NUMBERS] for one in projections]
    gantry, out_of_plane, in_plane, to_axis, to_detector, sx, sy, px, py, radius = np.array(table).T
    if radius.any():
        raise FileError(f"{path.name} describes a curved detector, and only flat ones are supported.")
    parallel = to_detector == 0
    if (to_axis[~parallel] * to_detector[~parallel] <= SHORTEST_MM).any():
        raise FileError(f"{path.name} lacks a usable SourceToIsocenterDistance.")
    turned = _about(1, gantry) @ _about(0, out_of_plane) @ _about(2, in_plane)
    u, v, _ = turned.transpose(2, 0, 1)
    detector = np.stack([px, py, np.where(parallel, -_PARALLEL_MM, to_axis - to_detector)], axis=1)
    source = np.where(parallel[:, None], detector * (1, 1, -1), np.stack([sx, sy, to_axis], axis=1))
    frames = np.stack([u, v, *(np.einsum("nij,nj->ni", turned, one) for one in (detector, source))], axis=1)
    for index, (projection, frame) in enumerate(zip(projections, frames, strict=True)):
        if projection.find("Matrix") is not None:
            matrix = np.reshape(_numbers(path, projection, "Matrix", [0] * 12), (3, 4))
            if not _agree(matrix, frame, parallel[index]):
                raise FileError(
                    f"In {path.name}, the Matrix of projection {index} does not match its angles and "
                    "distances. Write the file again with RTK, or delete its matrices."
                )
    return frames, parallel


def _numbers(path: Path, parent: Element, name: str, default: list[float]) -> list[float]:
    report()
    if (words := parent.findtext(name)) is None:
        return default
    found = in_header(words, len(default))
    if found is None or not all(abs(number) <= LONGEST_MM**2 for number in found):
        wanted = "a number" if len(default) == 1 else f"{len(default)} numbers"
        raise FileError(
            f"{path.name} gives {name} as {' '.join(words.split())[:40]!r}, but it needs {wanted}."
        )
    return found


def _about(axis: int, degrees: np.ndarray) -> np.ndarray:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turned = np.tile(np.eye(3), (len(degrees), 1, 1))
    turned[:, first, first], turned[:, first, second] = cosine, -sine
    turned[:, second, first], turned[:, second, second] = sine, cosine
    return turned


def _agree(matrix: np.ndarray, frame: np.ndarray, parallel: bool) -> bool:
    """Whether the matrix sends the rays of three points on the detector to those points."""
    beam = frame[2] - frame[3]
    size = np.linalg.norm(beam) / 10
    wanted = np.array([(0, 0), (size, 0), (0, size)])
    points = frame[2] + wanted @ frame[:2]
    halfway = points - (beam if parallel else points - frame[3]) / 2
    mapped = np.array([points, halfway]) @ matrix[:, :3].T + matrix[:, 3]
    return bool((abs(mapped[..., :2] / mapped[..., 2:] - wanted) < 2e-4 * size).all())
