"""`skiagraph flame`: render flames to pictures or to the frames of an animation."""

import argparse
from typing import TYPE_CHECKING, Any

from skiagraph.cli.catalogue import catalogue
from skiagraph.cli.options import number, section, whole_number
from skiagraph.cli.rendering import add_job, add_options, size_or_paper
from skiagraph.core.errors import ParameterError, note
from skiagraph.jobs.paper import page

if TYPE_CHECKING:
    from skiagraph.cli.planning import Invocation
    from skiagraph.workspaces.flame.exporter import FlameSettings

_FROM_PROJECT = ("quality", "transparent", "seed", "method")
_EXAMPLES = """
    skiagraph flame sheep.flam3 -o sheep.png --size 1920x1080 --quality 2000
    skiagraph flame pack.flame -o 'pack/{number}.png' --all
    skiagraph flame sheep.flam3 -o loop.mp4 --loop 160
    skiagraph flame keys.flame -o film.mp4 --animate --fps 30000/1001 --queue
    skiagraph flame sheep.flam3 -o print.exr --size A3 --dpi 300
    skiagraph flame sheep.flam3 -o 'try-{xform2.weight}.jpg' --sweep xform2.weight=1..3
"""
_SWEEPS = """A sweep may also name the flame's own settings, such as gamma, pitch and center_x, and those of
its xforms, from 1: xform1.weight, xform1.coefs_ox, xform2.julian, xform2.julian_power, final.opacity."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job(parser, "flame", "FILE", "a .flame or .flam3, or a picture with a flame inside", _EXAMPLES)
    which = parser.add_mutually_exclusive_group()
    help_text = "which flame, from 0; give it again for more"
    which.add_argument("--index", type=whole_number, action="append", metavar="N", help=help_text)
    which.add_argument("--all", action="store_true", help="every flame in the file")
    help_text = "other colours: a palette's name, a gradient file, PACK.ugr:NAME or a photograph"
    parser.add_argument("--palette", metavar="NAME", help=help_text)
    declared = catalogue("flame")["options"]
    help_text = declared["size"]["help"] + " Or a paper: A5 to A0, A4-portrait, Letter."
    parser.add_argument("--size", type=size_or_paper, metavar="WxH", help=help_text)
    section(parser, "animation").add_argument("--fps", type=_rate, metavar="N", help=declared["fps"]["help"])
    add_options(parser, "flame", views={})
    help_text = "only add the job to the render queue; with --force it may replace files that exist"
    section(parser, "batches").add_argument("--queue", action="store_true", help=help_text)
    parser.epilog = f"{parser.epilog}\n{_SWEEPS}"
    parser.set_defaults(
        unswept=["all"], own_sweeps=_flame_settings, is_own_sweep=_is_setting, sweep_hint=_hint
    )


def _rate(text: str) -> float:
    frames, slash, seconds = text.partition("/")
    if not (divisor := number(seconds) if slash else 1):
        raise argparse.ArgumentTypeError(f"{text!r} is not a frame rate, such as 24 or 30000/1001")
    return number(frames) / divisor


def _flame_settings() -> list[str]:
    from skiagraph.flame.editing.naming import flame_settings

    return flame_settings()


def _is_setting(name: str) -> bool:
    from skiagraph.flame.editing.naming import is_setting

    return is_setting(name)


def _hint(name: str) -> str:
    from skiagraph.flame.variations import find, parameter_of

    if name.startswith("xform") or name in ("weight", "color", "opacity") or find(name) or parameter_of(name):
        return (
            f" Name an xform's setting with its number, as in xform1.{'weight' if 'xform' in name else name}."
        )
    return ""


def run(args: argparse.Namespace) -> None:
    from skiagraph.cli.running import run_jobs

    run_jobs(args, "flame", _settings)


def _settings(call: "Invocation") -> "FlameSettings | dict[int, FlameSettings]":
    from skiagraph.flame import Timeline, find_palette
    from skiagraph.flame.formats import SUFFIXES
    from skiagraph.workspaces.flame.exporter import MOVIE_SUFFIXES, FlameSettings

    options = {name: call.saved[name] for name in _FROM_PROJECT if name in call.saved} | call.options()
    options |= page(options.get("size"), options.get("dpi"))
    changes = [item for item in call.values.items() if item[0] not in options and _is_setting(item[0])]
    settings = FlameSettings.create(
        **options, changes=changes, palette=call.args.palette and find_palette(call.args.palette)
    )
    animated, timed = settings.is_animated, settings.animate or settings.time is not None
    if settings.motion_blur and not (animated or timed):
        raise ParameterError("--motion-blur needs --loop, --transition, --animate or --time.")
    if settings.step != 1 and not timed:
        raise ParameterError("--step needs --animate or --time.")
    if settings.fps and call.suffix not in MOVIE_SUFFIXES:
        note("--fps has no effect without a movie. For more frames, lower --step.")
    settings.check(call.suffix)
    if animated and call.suffix in SUFFIXES:
        raise ParameterError("An animation is written as pictures or as a movie, not as a flame file.")
    edited = _edited(call)
    stored = [] if edited and call.saved.get("discarded") else call.data()
    pack = [flame for _, flame in sorted((dict(enumerate(stored)) | edited).items())]
    count = max([len(stored), *(index + 1 for index in edited)])
    keys = _keys(call, pack) if timed and not (call.args.index or call.args.all) else []
    indices = keys or _chosen(call, count, bool(settings.transition))

    def of(*chosen: int) -> FlameSettings:
        return settings.replace(indices=chosen, edited=[(n, edited[n]) for n in chosen if n in edited])

    try:
        flames = of(*indices).chosen(call.data())  # so that a slip in a sweep stops all before any work
        flames[0].check_effect(name for name, _ in changes if name in type(flames[0]).model_fields)
        if animated:
            return of(*indices).frames(call.data())
        if timed:
            Timeline(flames)
            return of(*indices)
    except ParameterError as error:
        raise _bad_input(f"{call.source.name}: {error}") from None
    if call.suffix in SUFFIXES or not (call.args.all or len(indices) > 1):
        return of(*indices)
    return {index: of(index) for index in indices}


def _edited(call: "Invocation") -> dict[int, Any]:
    """A project's own flames. With --each, it lends only its other settings."""
    from skiagraph.flame.editing.pack import current_pack
    from skiagraph.flame.params import FlameParams

    if "flame" not in call.saved or call.args.each:
        return {}
    params = FlameParams.create(**call.saved)
    if params.discarded:  # the others have moved
        return dict(enumerate(current_pack(call.data(), params)))
    return dict(zip(sorted({params.index, *dict(params.edited)}), current_pack([], params), strict=True))


def _keys(call: "Invocation", pack: list[Any]) -> list[int]:
    from skiagraph.flame.editing.keys import key_places

    if len(keys := key_places(pack)) < 2:
        return []
    if len(keys) < len(pack):
        note(f"Only {len(keys)} of the {len(pack)} flames in {call.source.name} are key frames.")
    return keys


def _chosen(call: "Invocation", count: int, every: bool) -> list[int]:
    args, name = call.args, call.source.name
    for index in args.index or ():
        if not 0 <= index < count:
            held = (
                "one flame, with index 0" if count == 1 else f"{count} flames, with indices 0 to {count - 1}"
            )
            raise _bad_input(f"There is no flame {index}: {name} has {held}.")
    if args.index or args.all or every:
        return args.index or list(range(count))
    if "flame" in call.saved and not args.each:
        return [call.saved.get("index", 0)]
    if count > 1:
        note(f"{name} has {count} flames, and the first is taken; see --index and --all.")
    return [0]


def _bad_input(message: str) -> Exception:
    from skiagraph.cli.planning import BadInput

    return BadInput(message)
