"""Variations against the points that Fractorium's Ember 2ba3764 and JWildfire 33407f0b gave in float64.

A line of a file in `points` is one case: a program, an xform's attributes, and points as x, y, z and colour.
For each point it has the result, or the quantiles of each part of it where that is random.
"""

import json
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest

from oracles.probe import PARTS, moved
from skiagraph.core.errors import collecting_notes
from skiagraph.flame.formats import parse_flames
from skiagraph.flame.rendering.undrawn import undrawn

pytestmark = pytest.mark.emulated

FILES = sorted(Path(__file__).with_name("points").glob("*.jsonl"))
VERSIONS = {"fractorium": "EMBER", "jwildfire": "JWildfire"}
LEVELS = (0.07, 0.29, 0.46, 0.71, 0.93)
DRAWS, BY_CHANCE = 8192, 0.03  # over four standard deviations, with the 20,000 draws behind a quantile
ROUNDING = 1e-3  # of float32, and of the GPU's quick sines and logarithms


def cases_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def flame_of(case):
    attributes = " ".join(f"{name}={quoteattr(str(value))}" for name, value in case["xform"].items())
    start = f'<flame version="{VERSIONS[case["program"]]}" preserve_z="{case.get("preserve_z", 0):d}">'
    with collecting_notes():
        return parse_flames(f'{start}<xform weight="1" symmetry="1" {attributes}/></flame>', "case")[0]


def statistics(points):
    """Each part, then two slanted directions that tell a disc from a square, and the radius."""
    x, y, z = points[:, :3].T
    found = dict(zip(PARTS, points.T, strict=True))
    return found | {"xy": 0.6 * x + 0.8 * y, "xyz": 0.48 * x - 0.64 * y + 0.6 * z, "radius": np.hypot(x, y)}


def faults(case, found):
    for place, expected in enumerate(case["to"]):
        ours = statistics(found.reshape(len(case["to"]), -1, len(PARTS))[place])
        for part in ("x", "y", "z", "colour", "hidden", *expected):
            usual = {"z": 0, "colour": case["from"][place][3], "hidden": 0}
            right = expected.get(part, usual.get(part))
            if part in ("red", "green", "blue"):  # dithered
                if not abs(np.nanmean(ours[part]) - right) < BY_CHANCE:
                    yield f"{place}: mean {part} {np.nanmean(ours[part])}, not {right}"
                continue
            quantiles = zip(LEVELS, right, strict=True) if isinstance(right, list) else [(0.5, right)]
            for level, value in quantiles:
                margin = ROUNDING * max(1, abs(value))
                below, reached = np.mean(ours[part] < value - margin), np.mean(ours[part] <= value + margin)
                if below > level + BY_CHANCE or reached < level - BY_CHANCE:
                    yield f"{place}: {part} {np.quantile(ours[part], level):.6g}, not {value} at {level}"
                    break


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_variations_move_points_as_their_programs_do(path, backend):
    cases = cases_in(path)
    flames = [*map(flame_of, cases)]
    assert not {part for flame in flames for part in undrawn(flame)}
    given = [np.repeat(case["from"], DRAWS if case.get("random") else 16, axis=0) for case in cases]
    results = zip(cases, moved([*zip(flames, given, strict=True)], backend), strict=True)
    wrong = [
        f"{case['program']} {case['xform']}, point {fault}"
        for case, found in results
        if (fault := next(faults(case, found), None))
    ]
    assert not wrong, "\n".join(wrong)
