"""What a variation's function may say. Python itself, running the same function, gives the right results."""

import math
from random import random

import numpy as np
import pytest

from oracles.probe import moved
from skiagraph.flame import Flame, Mode, Point, Variation, Xform, prepared, render, variation
from skiagraph.flame.rendering.tables import Structure
from skiagraph.flame.variations import registry

pytestmark = pytest.mark.emulated

PRIMES = np.array([2, 3, 5, 7, 11, 13, 17])
CORNERS = (1, 1j, -1 - 1j)


@variation()
def nested(z, w, turns=3):
    total = 0
    for i in range(int(turns)):
        if i == 1:
            continue
        for j in range(i, 40, 3):
            total += z * j / (i + 1)
            if abs(total) > 30:
                break
    return w * total


@variation()
def halved(x, y):
    count, found = 0, 0.0
    if x > 0:  # for the others it would never end
        while x < 50:
            x, y, count = 2 * x, x + y / 2, count + 1
            found = count * y
    return x + found, count


@prepared
def _roots(count):
    return sorted(math.gamma(1 + 1 / (n + 1)) for n in range(int(count)))


@variation()
def looked_up(x, y, count=5):
    roots = _roots(count)
    return CORNERS[int(y > 0) + int(y > 1)] * PRIMES[int(2 * abs(x))] + roots[int(abs(y))] + len(roots) * 1j


@variation()
def hashed(x, y):
    n = np.int32(math.floor(1000 * x)) * 57 + np.int32(math.floor(y))
    n = (n << 13) ^ n
    return float((n * (n * n * 15731 + 789221) + 1376312589) >> 9) / 2**22, math.floor(100 * y) & 15


@variation()
def moded(z, depth, colour, program, mode: Mode = 0):
    if mode in (1, 2) and program == "fractorium":
        return Point(z * depth, depth=z.real, colour=colour / 2, hidden=z.imag > 0)
    return z


@variation()
def in_a_disc():
    while True:
        point = complex(2 * random() - 1, 2 * random() - 1)
        if abs(point) < 1:
            break
    return point


@variation()
def endless(x, y):
    while True:
        x += 1
    return x, y


@variation()
def flag():
    z = complex(2 * random() - 1, 2 * random() - 1)
    return Point(z, rgb=(0.1, 0.5, 0.9) if z.real < 0 else (1, 0.25, 0), hidden=z.imag > 0)


@pytest.fixture(autouse=True)
def known(monkeypatch):
    every = registry.kinds() | registry._marked(globals())
    registry.reload()
    monkeypatch.setattr(registry, "kinds", lambda: every)
    yield
    monkeypatch.undo()
    registry.reload()


def using(name, weight=1, **parameters):
    used = Variation(name=name, weight=weight, parameters=tuple(parameters.items()))
    return Flame(xforms=(Xform(weight=1, color_speed=0, variations=(used,)),), program="fractorium")


@np.errstate(over="ignore")
def test_loops_tables_and_words_run_as_in_python(backend):
    points = np.random.default_rng(0).uniform(-3, 3, (50, 4)).astype(np.float32).astype(float)
    cases = [
        (using("nested", 2, turns=4), lambda x, y: nested(complex(x, y), 2, 4)),
        (using("nested", turns=0), lambda x, y: 0),
        (using("halved"), lambda x, y: complex(*halved(x, y))),
        (using("looked_up", count=4), lambda x, y: looked_up(x, y, 4)),
        (using("looked_up", count=9), lambda x, y: looked_up(x, y, 9)),
        (using("hashed"), lambda x, y: complex(*hashed(x, y))),
    ]
    for (flame, plain), found in zip(cases, moved([(f, points) for f, _ in cases], backend), strict=True):
        expected = [plain(x, y) for x, y in points[:, :2]]
        assert found[:, :2] @ (1, 1j) == pytest.approx(expected, rel=1e-5, abs=1e-5), flame.xforms


def test_depth_colour_hiding_and_chance(backend):
    given = [[1, 2, 3, 0.5], [1, -2, 3, 0.5]]
    cases = [(using("moded", mode=2), given), (using("moded"), given), (using("endless"), given)]
    chosen, other, ended, disc = moved([*cases, (using("in_a_disc"), np.zeros((20_000, 4)))], backend)
    assert chosen[:, :5] == pytest.approx(np.array([[3, 6, 1, 0.25, 1], [3, -6, 1, 0.25, 0]]))
    assert other[:, :5] == pytest.approx(np.array([[1, 2, 0, 0.5, 0], [1, -2, 0, 0.5, 0]]))
    assert ended[0, 0] == 1 + 2**14
    squares = disc[:, 0] ** 2 + disc[:, 1] ** 2
    assert squares.max() < 1 and np.quantile(squares, [0.25, 0.75]) == pytest.approx([0.25, 0.75], abs=0.015)


def test_only_a_mode_is_compiled_in():
    assert Structure.of([using("nested", turns=2)]) == Structure.of([using("nested", 0, turns=9)])
    assert Structure.of([using("moded", mode=1)]) != Structure.of([using("moded")])


@pytest.mark.parametrize("mode", ["step", "linear"])
def test_a_variation_paints_and_hides(backend, mode):
    flame = using("flag").replace(size=(32, 32), scale=16, gamma=1, estimator_radius=0, palette_mode=mode)
    picture = render(flame.replace(brightness=4), quality=400, bits=16, backend=backend)[..., :3]
    left, right = picture[2:14, 2:14].mean(axis=(0, 1)), picture[2:14, 18:30].mean(axis=(0, 1))
    assert not picture[18:].any()
    assert np.r_[left, right] / right[0] == pytest.approx([0.1, 0.5, 0.9, 1, 0.25, 0], abs=0.025)
