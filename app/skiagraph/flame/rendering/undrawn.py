"""What a flame carries from another program that would change its picture there, and does not here."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from skiagraph.core.errors import ParameterError
from skiagraph.flame.model import Attributes, Flame, Program, Xform
from skiagraph.flame.motion.curves import unplayed
from skiagraph.flame.motion.envelopes import without_curves
from skiagraph.flame.variations import find

# Settings that change the picture, with the values at which they do not.
_NEUTRAL_IN_FLAME: dict[str, float | str] = {
    **dict.fromkeys(["cam_roll", "cam_pos_x", "cam_pos_y", "cam_pos_z", "cam_zdimish", "new_dof"], 0.0),
    **dict.fromkeys(["logscale_k2", "post_blur_radius", "sld_render_enabled"], 0.0),
    **dict.fromkeys(["saturation", "fg_opacity", "intensity_adjust", "layer_density", "layer_visible"], 1.0),
    **dict.fromkeys(["balancing_red", "balancing_green", "balancing_blue"], 1.0),
    **dict.fromkeys(["background_image", "gradient_map", "layer_gradient_map"], ""),
    **dict.fromkeys(["post_symmetry_type", "stereo3d_mode"], "none"),
    "background_type": "single_color",
    "mixer_mode": "off",
}
_NEUTRAL_IN_XFORM: dict[str, float | str] = {
    **dict.fromkeys(["mod_gamma", "mod_contrast", "mod_saturation", "mod_hue"], 0.0),
    "color_type": "diffusion",
    "wfield_type": "none",
}
_TOUCHES = {"logscale_k2", "post_blur_radius", "saturation", "fg_opacity", "intensity_adjust"}
"""Without these the picture is the same one in another tone."""
_CORNERS = ("background_ul", "background_ur", "background_ll", "background_lr", "background_cc")

_IDLE = [
    # Credits, and what an editor remembers.
    "nick|url|notes|id|gen|generation|genebank|brood|parents|author|plugins|varset|layer_name|animations|.*_profile|grad_edit_.*",
    # Details of what is reported when it is switched on.
    "cam_dof_.*|cam_[xyz]focus|cam_zdim_.*|blur_curve|background_..|gradient_map_.*|mixer_.*|post_blur_.*",
    "post_symmetry_.*|post_bokeh_.*|sld_render_.*|stereo3d_.*|motion_blur_.*|.*curve_.*|palette|hue",
    # How noise is sampled and smoothed, within a pixel or two.
    "fuse|sub_batch_size|rand_range|passes|batches|filter_.*|ai_post_.*|post_(optix|noise)_.*",
    # Outputs other than a still picture.
    "bg_transparency|zbuffer_.*|fps|frame|frame_count|key_frame|temporal_filter_.*|stagger|rotat.*|blend_.*|.*_(blend|rotation)",
    # Read in the flames of the program that has them.
    "new_linear|preserve_z|smooth_gradient|contrast|white_level|low_density_brightness|antialias_.*",
]
_IDLE_IN_FLAME = re.compile(f"(layer_)?({'|'.join(_IDLE)})")
_XFORM_SETTINGS = re.compile(
    r"name|animate_origin|mirror_pre_post_translations|targetcolor|.*(?-i:Curve)_.*|.*_fx_priority"
    r"|(material|mod|wfield|antialias|color|motion)(_.*)?",
    re.IGNORECASE,
)
_IDLE_PARAMETERS = re.compile(r".*auger_half_scale=.*|.*=-?0*\.?0*")
_UNDRAWN_VALUES = {"Gradient": lambda value: round(value) == 1, "max_points": lambda value: value > 0}


def is_xform_setting(attribute: str) -> bool:
    """Whether it is known to be no variation, although it may hold a number."""
    return _XFORM_SETTINGS.fullmatch(attribute) is not None


def plain_background(attributes: Mapping[str, str]) -> str | None:
    """The colour of JWildfire's background, if that is a gradient of one colour."""
    if not attributes.get("background_type", "").upper().startswith("GRADIENT"):
        return None
    corners = [attributes.get(name, "0 0 0") for name in _CORNERS]
    corners = corners if attributes["background_type"].upper().endswith("_C") else corners[:4]
    return corners[0] if len({tuple(_numbers(corner)) for corner in corners}) == 1 else None


def undrawn(flame: Flame) -> list[str]:
    """Phrases such as "the variation corners" and "post_symmetry_type", each once."""
    found = [*_undrawn_settings(flame.extras), *(f"the motion curve {c:.60}" for c in unplayed(flame))]
    if flame.depth_of_field:
        found += _unneutral(flame.extras, {"cam_dof_shape": "bubble"})
    for layer in flame.each_layer:
        found += _undrawn_settings(tuple((f"layer_{name}", text) for name, text in layer.layer_extras))
        for xform in (*layer.xforms, *layer.finals):
            found += _undrawn_in(xform, flame.program)
    if flame.palette.stand_in:
        found.append("its palette, which was not found in flam3's library")
    return list(dict.fromkeys(found))


def unknown_settings(flame: Flame) -> list[str]:
    """The attributes of which we cannot tell whether they matter."""
    names = (name.lower() for name, _ in flame.extras)
    return [name for name in names if name not in _NEUTRAL_IN_FLAME and not _IDLE_IN_FLAME.fullmatch(name)]


def missing_parts(flame: Flame) -> str:
    """A sentence about them, or nothing."""
    found = undrawn(flame)
    return f"This picture is incomplete. Not drawn: {', '.join(found):.400}." if found else ""


def refuse_incomplete(flames: Iterable[Flame]) -> None:
    for flame in flames:
        if found := [part for part in undrawn(flame) if part not in _TOUCHES]:
            cures = ["install a flam3-palettes.xml that has its number"] * flame.palette.stand_in
            if any(item.startswith("the variation") for item in found):
                cures.append("add the variations as your own")
            cures.append("draw the rest with --partial (in Python, partial=True)")
            title = f"The flame {flame.name!r:.60}" if flame.name else "The flame"
            raise ParameterError(
                f"{title} would be another picture without {', '.join(found):.400}. "
                f"You can {', or '.join(cures)}."
            )


@lru_cache(maxsize=256)
def _undrawn_settings(extras: Attributes) -> tuple[str, ...]:
    found = _unneutral(extras, _NEUTRAL_IN_FLAME)
    if plain_background(dict(extras)):
        found.remove("background_type")
    return tuple(found)


@lru_cache(maxsize=4096)
def _undrawn_in(xform: Xform, program: Program) -> tuple[str, ...]:
    known = [used.name for used in xform.variations if find(used.name, program)]
    found = [f"the variation {v.name:.60}" for v in xform.variations if v.weight and v.name not in known]
    for used in (used for used in xform.variations if (kind := find(used.name, program)) and kind.is_ours):
        odd = (name for name, value in used.parameters if _UNDRAWN_VALUES.get(name, lambda _: False)(value))
        found += [f"this value of {used.name}_{name}" for name in odd]
    owners = tuple(f"{name}{mark}" for name in known for mark in "_#")
    for name, text in without_curves(xform.extras):
        stray = name.startswith(owners) and not is_xform_setting(name)
        if stray and not _IDLE_PARAMETERS.fullmatch(f"{name}={text.strip()}"):
            found.append(f"{name:.60}")
    return *found, *_unneutral(xform.extras, _NEUTRAL_IN_XFORM)


def _unneutral(extras: Attributes, neutral: dict[str, float | str]) -> list[str]:
    given = ((name.lower(), text.strip().lower()) for name, text in extras)
    return [name for name, text in given if name in neutral and neutral[name] not in (text, *_numbers(text))]


def _numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.split()]
    except ValueError:
        return []
