"""`skiagraph register`: find where a CT was when its X-rays were taken."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skiagraph.cli.catalogue import catalogue
from skiagraph.cli.inputs import add_reading, reading_options
from skiagraph.cli.options import add_backend, add_params, given, number
from skiagraph.cli.terminal import say
from skiagraph.core.errors import ParameterError, SkiagraphError, collecting_notes, note
from skiagraph.workspaces.drr.command import add_structures

if TYPE_CHECKING:
    from skiagraph.drr import Fit
    from skiagraph.drr.registration.xrays import Xray

_OF_CT = "values", "threshold", "bone_gain", "crop_x", "crop_y", "crop_z", "remove_couch"
_EXAMPLES = """examples:
  skiagraph register ct.nii.gz front.dcm side.dcm -o pose.json
  skiagraph register ct.nii.gz front.png --geometry front.json -o pose.json --labels L.nrrd --structures L2
  skiagraph register ct.nii.gz 'frames/'*.png --sequence --geometry c-arm.json -o poses.json

Beside POSE.json go POSE.tfm, for ITK and 3D Slicer, and POSE.png, with the CT's edges over each X-ray. In a
sequence those are numbered. A fit that fails leaves no .tfm, and ends with status 2."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("input", nargs=1, metavar="VOLUME", help="the CT: a file, or a folder of slices")
    add("xrays", nargs="+", type=Path, metavar="XRAY", help="a DICOM, PNG or TIFF picture for each view")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="the .json file for the transform and the score",
    )
    several: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend"}
    add("--geometry", metavar="G.json", help="for each view, in place of the file's own", **several)
    add(
        "--region",
        metavar="FILE",
        help="for each view, a picture that is black where not to compare",
        **several,
    )
    add("--start", type=Path, metavar="FILE", help="the result of another registration, to start from")
    help_text = (
        "the X-rays are frames, each of which starts from the last. With several geometries they take turns"
    )
    add("--sequence", action="store_true", help=help_text)
    add("--least-score", type=number, metavar="N", help="under which a fit has failed. Default: 0.66.")
    add(
        "--force",
        action="store_true",
        help="also replace a .tfm or .png beside OUT that is not an earlier run's",
    )
    add_backend(parser)
    add("--labels", type=Path, metavar="FILE", help="align only what this volume labels")
    add_structures(add, "the labels to align")
    add_params(parser, "drr", but=[name for name in catalogue("drr")["options"] if name not in _OF_CT])
    add_reading(parser, "drr")


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from skiagraph.core.files import output_suffix
    from skiagraph.core.progress import report, share
    from skiagraph.drr import Projector
    from skiagraph.drr.advice import tell_guessed_units
    from skiagraph.drr.gantry import Gantry
    from skiagraph.drr.registration.fit import load_transform
    from skiagraph.drr.registration.xrays import load_xray
    from skiagraph.jobs.opening import open_file
    from skiagraph.volume import load_volume
    from skiagraph.xray.geometry import Geometry
    from skiagraph.xray.rigid import pose_of

    output_suffix(args.output, [".json"])
    frames = _frames([load_xray(path) for path in args.xrays], args.sequence, len(args.geometry or "1"))
    regions = args.region and [np.asarray(load_xray(path).pixels != 0) for path in args.region]
    start = args.start and load_transform(args.start)
    volume = open_file(args.input, "volume", **reading_options(args)).data
    geometries = args.geometry and [
        Geometry.load(path, facing=Gantry(volume).centre) for path in args.geometry
    ]
    labels = args.labels and load_volume(args.labels, hounsfield=False)
    names = _names(args.output, len(frames))
    _check(args.output, names, args.force)
    options = given(args, [*_OF_CT, "structures", "least_score"])
    tell_guessed_units(volume, options.get("values", "auto"))
    with Projector(volume, labels=labels, backend=args.backend) as projector, collecting_notes() as notes:
        fits, following = [], projector.register_frames(frames, geometries, start, regions=regions, **options)
        for index in range(len(frames)):
            with share(index / len(frames), (index + 1) / len(frames)):
                report(0)
                fits.append(next(following))
    for text in [text for text in notes if text not in {fit.message for fit in fits}]:
        note(text)
    _write(args.output, names, fits)
    if failed := [index for index, fit in enumerate(fits) if not fit.good]:
        which = f"{len(failed)} of {len(fits)} frames failed, first frame {failed[0]}. " * (len(fits) > 1)
        raise SkiagraphError(f"{which}{fits[failed[0]].message} See {names[failed[0]]}.png.")
    turn, shift = np.linalg.norm(pose_of(fits[-1].transform, Gantry(volume).centre).reshape(2, 3), axis=1)
    say(
        f"Aligned, with a score of {min(fit.score for fit in fits):.2f}. The CT is turned by {turn:.1f}°, "
        f"and its centre moved by {shift:.1f} mm; see {names[0]}.png"
    )


def _frames(xrays: list["Xray"], sequence: bool, views: int) -> list[list["Xray"]]:
    """A file of several frames is a sequence itself."""
    if sequence and len(xrays) % views:
        raise ParameterError(f"{len(xrays)} X-rays cannot take turns among {views} geometries.")
    groups = [xrays[first : first + views] for first in range(0, len(xrays), views)] if sequence else [xrays]
    if uneven := [group for group in groups if len({len(xray.frames) for xray in group}) > 1]:
        raise ParameterError(
            f"{' and '.join(xray.name for xray in uneven[0])} have different numbers of frames."
        )
    return [
        [xray.frame(index) for xray in group] for group in groups for index in range(len(group[0].frames))
    ]


def _names(output: Path, count: int) -> list[str]:
    """Of the files beside the output, without their suffixes."""
    stem = str(output.with_suffix(""))
    return [f"{stem}-{index:04}" for index in range(count)] if count > 1 else [stem]


def _check(output: Path, names: list[str], force: bool) -> None:
    """The user named only the output, so what lies beside it is replaced only if a registration made it."""
    from skiagraph.cli.running import check_writable
    from skiagraph.core.inputs import refuse_input

    for path in (output, *(Path(name + suffix) for name in names for suffix in (".tfm", ".png"))):
        check_writable(path)
        refuse_input(path)
        if path != output and path.exists() and not (force or _is_ours(path)):
            raise ParameterError(
                f"{path} would be replaced, and no registration made it. Choose another OUT, or give --force."
            )


def _is_ours(path: Path) -> bool:
    from skiagraph.core.pictures import png_text
    from skiagraph.drr.registration.fit import OVERLAY_KEY, TFM_REMARK

    return (
        OVERLAY_KEY in png_text(path) if path.suffix == ".png" else TFM_REMARK.encode() in path.read_bytes()
    )


def _write(output: Path, names: list[str], fits: list["Fit"]) -> None:
    from skiagraph.drr.registration.fit import record_of, save_transform

    for name, fit in zip(names, fits, strict=True):
        fit.save(f"{name}.png")
        if fit.good:
            fit.save(f"{name}.tfm")
        else:
            Path(f"{name}.tfm").unlink(missing_ok=True)  # an earlier run's would pass for this one's
    frames = {"frames": [record_of(fit) for fit in fits]} if len(fits) > 1 else {}
    save_transform(output, fits[-1].transform, record_of(fits[-1]) | frames)
