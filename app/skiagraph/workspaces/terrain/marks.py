"""What makes a picture a map: the legend, the scale bar, the north arrow and the time."""

import math

from skiagraph.core.render import MAIN, Box
from skiagraph.jobs.marks import ACCENT, INK, MARGIN, Pen, Point, Shown
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.sunlight.sun import zone_title
from skiagraph.terrain.view.legend import Legend
from skiagraph.terrain.view.shown import Facts

_DIAL = 25  # the radius of the north arrow's plate


def paint(pen: Pen, shown: Shown[Terrain, TerrainParams]) -> None:
    facts, area = shown.facts, shown.area
    turned = 0 if shown.pane == MAIN else shown.params.heading
    _north_arrow(pen, area, shown.data.true_north - turned, facts.sun.azimuth - turned if facts.sun else None)
    if shown.leading:
        if facts.legend.ramps:
            _legend(pen, area, facts.legend, shown.printed)
        text = caption(shown.data, shown.params, facts)
        fits = pen.width(text) < area.width - 2 * _DIAL - 4 * MARGIN  # beside the north arrow
        for line, part in enumerate(filter(None, [text] if fits else text.split(" · "))):
            pen.caption(area, part, line=line)
    if shown.pane == MAIN:
        _scale_bar(pen, area, shown.scale, 280 if shown.printed else 140)
    elif shown.printed:
        _scale_bar(pen, area, shown.covered.width / facts.block_width_m, 280, " at the centre")


def caption(terrain: Terrain, params: TerrainParams, facts: Facts) -> str:
    sun = facts.sun
    if params.sums_days:
        first, last = params.period
        return " · ".join(
            [f"{first}" if first == last else f"{first} to {last}", *[facts.sky] * params.sums_energy]
        )
    if sun is None or params.sun_from == "angles" or not params.has_clock(terrain):
        return ""
    moment = params.clock(terrain, round(params.hour * 60) / 60)
    bearing = (sun.azimuth - terrain.true_north) % 360
    night = params.surface(terrain).is_night(sun.elevation, facts.heights_m)
    where = "night" if night else f"sun at {bearing:.1f}° true, {sun.elevation:.1f}° high"
    return f"{moment:%Y-%m-%d %H:%M} {zone_title(moment)} · {where}"


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}"


def _legend(pen: Pen, area: Box, legend: Legend, printed: bool) -> None:
    title = f"{legend.title} ({legend.unit})" if legend.unit else legend.title
    least = min(area.width // 3, 300) if printed else 0
    line, width = pen.line_height, max(150, least, math.ceil(pen.width(title)) + 16)
    height = 2 * line + 18
    left, top = area.left + area.width - MARGIN - width, area.top + area.height - MARGIN - height
    pen.plate(Box(left, top, width, height))
    pen.text((left + 8, top + 3), title)
    for index, ramp in enumerate(legend.ramps):
        thickness = 8 / len(legend.ramps)
        pen.image(Box(left + 8, top + line + 5 + index * thickness, width - 16, thickness), ramp[None])
    low, high = legend.ends or (_number(legend.tint.low), _number(legend.tint.high))
    pen.text((left + 8, top + line + 15), low)
    pen.text((left + width - 8 - pen.width(high), top + line + 15), high)
    if printed and not legend.ends:
        for x, text in _ticks(pen, legend, width - 16):
            pen.plate(Box(left + 8 + x - 0.5, top + line + 13, 1, 4), 0, INK)
            if pen.width(low) + 6 < x - pen.width(text) / 2 < width - 22 - pen.width(high) - pen.width(text):
                pen.text((left + 8 + x - pen.width(text) / 2, top + line + 15), text)


def _ticks(pen: Pen, legend: Legend, length: float) -> list[tuple[float, str]]:
    """Round values between the ends, each with its distance along a ramp of this length."""
    _, low, high = legend.tint
    if not high - low > 1e-4 * abs(high):
        return []
    room = max(pen.width(_number(low)), pen.width(_number(high)), 20) + 14
    step = round_length(2.5 * (high - low) * room / length)
    step = max(step, 1) if legend.counts else step
    values = (n * step for n in range(math.floor(low / step) + 1, math.ceil(high / step - 1e-9)))
    return [((value - low) / (high - low) * length, f"{value:g}") for value in values]


def round_length(most: float) -> float:
    """1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(most))
    return max(first * power for first in (1, 2, 5) if first * power <= most * (1 + 1e-9))


def _scale_bar(pen: Pen, area: Box, pixels_per_m: float, longest: float, where: str = "") -> None:
    metres = round_length(min(longest, area.width / 4) / pixels_per_m)
    text = (f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m") + where
    length, height = metres * pixels_per_m, pen.line_height + 13
    width = max(length, pen.width(text)) + 16
    left, top = area.left + MARGIN, area.top + area.height - MARGIN - height
    pen.plate(Box(left, top, width, height))
    pen.text((left + (width - pen.width(text)) / 2, top + 2), text)
    start, foot = left + (width - length) / 2, top + height - 5
    pen.plate(Box(start, foot - 2, length, 2), 0, INK)
    for tick in (start, start + length - 1):
        pen.plate(Box(tick, foot - 6, 1, 4), 0, INK)


def _north_arrow(pen: Pen, area: Box, north: float, sun: float | None) -> None:
    """The directions are clockwise from straight up."""
    middle_x, middle_y = area.left + area.width - MARGIN - _DIAL, area.top + MARGIN + _DIAL

    def turned(x: float, y: float, degrees: float) -> Point:
        point = complex(x, y) * 1j ** (degrees / 90)
        return middle_x + point.real, middle_y + point.imag

    pen.plate(Box(middle_x - _DIAL, middle_y - _DIAL, 2 * _DIAL, 2 * _DIAL), _DIAL)
    x, y = turned(0, -14, north)
    pen.text((x - pen.width("N") / 2, y - pen.line_height / 2), "N")
    pen.polygon([turned(*corner, north) for corner in ((0, -6), (7, 16), (0, 11), (-7, 16))])
    if sun is not None:
        x, y = turned(0, -_DIAL, sun)
        pen.plate(Box(x - 4, y - 4, 8, 8), 4, ACCENT)
