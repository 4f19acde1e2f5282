"""A scan's turn, from what its files say, what the user says, and failing those the pictures."""

from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.questions import BeamQuestion, OptionQuestion
from skiagraph.recon.formats import angles
from skiagraph.recon.formats.likeness import Likeness
from skiagraph.recon.formats.stored import LONGEST_MM, SHORTEST_MM, Options, Stored, flags
from skiagraph.recon.scan import Orbit


def orbit_of(path: Path, stored: Stored, options: Options) -> Orbit:
    to_axis = options.source_to_axis or stored.source_to_axis
    to_detector = options.source_to_detector or stored.source_to_detector
    pitch = (options.pixel_pitch, options.pixel_pitch) if options.pixel_pitch else stored.pixel_size_mm
    parallel = options.beam == "parallel" or (
        stored.parallel and not (options.beam or to_axis or to_detector)
    )
    known = {"source_to_axis": to_axis, "source_to_detector": to_detector, "pixel_pitch": pitch and pitch[0]}
    has_angles = stored.angles is not None or bool(options.given("angles", "angle_step", "arc"))

    def question(cause: str, cure: str, *, arc: bool = False) -> BeamQuestion:
        return BeamQuestion(path, cause, cure, known, parallel=parallel, has_angles=has_angles, needs_arc=arc)

    if not all(SHORTEST_MM <= one <= LONGEST_MM for one in (to_axis, to_detector, *(pitch or ())) if one):
        raise FileError(f"{path.name} gives distances or a pixel size that no scanner has.")
    if parallel:
        if to_axis and to_detector and pitch and not options.pixel_pitch:
            pitch = pitch[0] * to_axis / to_detector, pitch[1] * to_axis / to_detector
        to_axis = to_detector = None
    elif missing := [name for name, value in known.items() if value is None]:
        otherwise = ", or --beam parallel" * (not (options.beam or to_axis or to_detector))
        raise question(
            f"{path.name} does not say how it was taken.", f"Give {flags(missing)} in mm{otherwise}."
        )
    elif to_axis and to_detector and to_detector <= to_axis:
        raise question(
            f"The detector of {path.name}, at {to_detector:g} mm, must lie beyond the axis, "
            f"at {to_axis:g} mm.",
            "Both --source-to-axis and --source-to-detector count from the source.",
        )
    if (turn := _angles(path, stored, options, parallel)) is None:
        raise question(
            f"{path.name} gives no angles, and its pictures do not show how far it turned.",
            "Give --arc 180 or --arc 360, --angle-step, or a list with --angles.",
            arc=True,
        )
    if pitch is None:
        note(f"{path.name} gives no pixel size, so that is taken as 1 mm. --pixel-pitch gives another.")
    across, down = map(float, pitch or (1, 1))
    return Orbit(
        turn,
        (across, down),
        to_axis and float(to_axis),
        to_detector and float(to_detector),
        None if parallel else stored.source_row,
        stored.upright,
    )


def _angles(path: Path, stored: Stored, options: Options, parallel: bool) -> np.ndarray | None:
    count = len(stored.pictures)
    uneven = stored.places is not None and np.isnan(stored.places[0])
    places = np.arange(count, dtype=float) if stored.places is None or uneven else stored.places
    span = int(places[-1]) + 1
    if options.angles is not None:
        given = angles.listed(options.angles)
        if len(given) not in (count, span):
            raise FileError(f"{path.name} has {count:,} pictures, but {len(given):,} angles are given.")
        return given if len(given) == count else given[places.astype(int)]
    if options.angle_step:
        return places * options.angle_step
    if stored.angles is not None and not options.arc:
        return stored.angles
    if uneven and not options.arc:
        raise OptionQuestion(
            path,
            f"The pictures of {path.name} are not numbered in even steps. "
            "List their angles with --angles, or give --arc or --angle-step if those are even.",
            "scan",
        )
    likeness = Likeness(stored.pictures, bool(stored.logged), stored.flat, stored.dark)
    if (arc := options.arc or (likeness.parallel_arc() if parallel else 360)) is None:
        return None
    mirrors = parallel and abs(arc) == 180
    closes = likeness.ends_repeat(mirrors=mirrors) if count > 4 and (mirrors or abs(arc) == 360) else None
    closes = span > 1 and span % 10 == 1 if closes is None else closes
    step = arc / (span - closes)
    if closes or not options.arc:
        taken = (
            f"{count:,} views are taken to run from 0° to {step * (span - 1):.6g}° in steps of {step:.6g}°"
        )
        cure = (
            "--angle-step gives another step"
            if options.arc
            else "--arc, --angle-step or --angles gives others"
        )
        note(f"{path.name} gives no angles, so its {taken}. {cure}.")
    return places * step
