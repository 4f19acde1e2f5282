"""Options that, with this volume, do not do what a script or a command probably meant."""

from skiagraph.core.errors import ParameterError, note
from skiagraph.drr.params import DrrParams
from skiagraph.drr.renderer import DrrRenderer
from skiagraph.volume.hounsfield import units_of
from skiagraph.volume.model import Volume, require_units, resident


def advise(renderer: DrrRenderer, params: DrrParams) -> None:
    volume = renderer.volume
    if params.values == "hu" and volume.units == "maybe offset HU":
        note("The values look like a CT's with an offset of 1024, which --hounsfield-offset 1024 takes off.")
    if params.values != "auto" or params.projection != "xray":
        return
    require_units(volume)
    if params.preset and not volume.hounsfield:
        note("The values are not Hounsfield units, so the preset gives no spectrum and no scatter.")
    params.check_effect_with(values="hu" if volume.hounsfield else "raw")
    # A file, which gives its volume a name, has said what it holds or has been judged by its values.
    low = renderer.value_range[0]
    if volume.name or volume.hounsfield or not -8192 <= low <= -50 or params.threshold is not None:
        return
    if low <= -900 or (resident(volume) is None and units_of(volume.data, None) == "probably HU"):
        raise ParameterError(
            f"The array's values go down to {low:g}, as a CT's do. Say what they are: "
            'values="hu" or values="raw".'
        )


def tell_guessed_units(volume: Volume, values: str) -> None:
    """For a command, whose user may never see the picture."""
    if values == "auto" and volume.units in ("probably HU", "probably raw"):
        kind, other = ("Hounsfield units", "raw") if volume.hounsfield else ("raw density", "hu")
        note(
            f"{volume.name} does not give its units, and is taken for {kind}. "
            f"If that is wrong, set the option values to {other}."
        )
