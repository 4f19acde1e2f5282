"""What a flame carries from another program that would change its picture there, and does not here."""

import re

from skiagraph.flame.model import Attributes, Flame, Xform
from skiagraph.flame.variations import find

# Settings that change the picture, with the values at which they do not.
_NEUTRAL_IN_FLAME: dict[str, float | str] = {
    **dict.fromkeys(["cam_pitch", "cam_yaw", "cam_roll", "cam_persp", "cam_perspective", "cam_dof"], 0.0),
    **dict.fromkeys(["cam_pos_x", "cam_pos_y", "logscale_k2", "post_blur_radius", "sld_render_enabled"], 0.0),
    **dict.fromkeys(["saturation", "fg_opacity", "balancing_red", "balancing_green", "balancing_blue"], 1.0),
    "background_type": "single_color",
    "background_image": "",
    "gradient_map": "",
    "mixer_mode": "off",
    "post_symmetry_type": "none",
}
_NEUTRAL_IN_XFORM: dict[str, float | str] = {
    **dict.fromkeys(["mod_gamma", "mod_contrast", "mod_saturation", "mod_hue"], 0.0),
    "color_type": "diffusion",
    "wfield_type": "none",
}
_XFORM_SETTINGS = re.compile(
    r"name|var_color|mirror_pre_post_translations|(material|mod|wfield|antialias|color|motion)(_.*)?|.*curve_.*",
    re.IGNORECASE,
)
_OTHER_PLANES = ("yzcoefs", "yzpost", "zxcoefs", "zxpost")
_CHILDREN = {"<layer": "a further layer", "<further_finalxform": "a further final xform"}


def is_xform_setting(attribute: str) -> bool:
    """Whether it is known to be no variation, although it may hold a number."""
    return _XFORM_SETTINGS.fullmatch(attribute) is not None


def undrawn(flame: Flame) -> list[str]:
    """Phrases such as "the variation crackle" and "cam_pitch", each once."""
    found = _unneutral(flame.extras, _NEUTRAL_IN_FLAME)
    if any(_is_bent(name.lower(), text) for name, text in flame.extras):
        found.append("the colour adjustment by curves")
    for xform in filter(None, (*flame.xforms, flame.final)):
        found += _undrawn_in(xform)
    found += [what for tag, what in _CHILDREN.items() if any(c.startswith(tag) for c in flame.children)]
    return list(dict.fromkeys(found))


def _undrawn_in(xform: Xform) -> list[str]:
    found = [f"the variation {v.name:.60}" for v in xform.variations if v.weight and not find(v.name)]
    drawn = tuple(f"{v.name}_" for v in xform.variations if find(v.name))
    for name, text in xform.extras:
        if name.lower() in _OTHER_PLANES:
            found.append("a transform out of the plane")
        # What a 3D program adds for the third coordinate has no effect in the plane.
        elif name.startswith(drawn) and not name.endswith("z") and any(_numbers(text)):
            found.append(f"{name:.60}")
    return found + _unneutral(xform.extras, _NEUTRAL_IN_XFORM)


def _unneutral(extras: Attributes, neutral: dict[str, float | str]) -> list[str]:
    given = ((name.lower(), text.strip().lower()) for name, text in extras)
    return [name for name, text in given if name in neutral and neutral[name] not in (text, *_numbers(text))]


def _is_bent(name: str, text: str) -> bool:
    """`curves` lists x, y and a weight for each point, and `red_curve` and its like x and y."""
    if name != "curves" and name not in ("overall_curve", "red_curve", "green_curve", "blue_curve"):
        return False
    values, step = _numbers(text), 3 if name == "curves" else 2
    return values[0::step] != values[1::step]


def _numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.split()]
    except ValueError:
        return []
