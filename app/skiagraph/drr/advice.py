"""Notes on options that, with this volume, do not do what a script or a command probably meant."""

from skiagraph.core.errors import note
from skiagraph.drr.params import DrrParams
from skiagraph.drr.renderer import DrrRenderer


def advise(renderer: DrrRenderer, params: DrrParams) -> None:
    if params.values == "auto" and params.projection == "xray":
        hounsfield, low = renderer.volume.hounsfield, renderer.value_range[0]
        for name in ("raw_scale",) if hounsfield else ("energy", "bone_gain"):
            if getattr(params, name) != DrrParams.model_fields[name].default:
                note(f"{name} has no effect on {'Hounsfield units' if hounsfield else 'raw values'}.")
        if not hounsfield and -8192 <= low <= -900 and params.threshold is None:
            note(
                f"The values go down to {low:g}, as a CT's do, but are read as raw. Set values to hu or raw."
            )
    if params.geometry is None and params.beam == "cone":
        to_axis, to_detector = renderer.gantry.distances(params)
        if to_detector < to_axis:
            note(
                f"The rays end at the detector, {to_detector:g} mm from the source, "
                f"before they reach the isocentre at {to_axis:g} mm."
            )
