"""What a variation's function may say. Python itself, running the same function, gives the right results."""

import math
from random import random

import numpy as np
import pytest

from oracles.probe import moved
from skiagraph.core.errors import ParameterError
from skiagraph.flame import Flame, Mode, Point, Variation, Xform, prepared, render, variation
from skiagraph.flame.emitter import shapes
from skiagraph.flame.rendering.tables import Structure, Tables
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


@prepared
def _steps(count):
    return np.arange(0, 1, 1 / count)


@variation()
def spaced(x, y, count=5):
    return _steps(count)[int(x)], y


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
def signed_powers(x, y, n=3):
    total = 0
    for k in range(int(n)):
        total += (-1) ** k * x**k / (k + 1)
    return total, y**n


@variation()
def idioms(z, unset=0, count=4):
    first = round(z.real, 1) * (unset or 2.5) + (z.real > 0 and z.imag) + math.log(abs(z), 3)
    return complex(0 if z == 0 else 1 / z) + complex(first, _roots(count)[-1] + PRIMES[-2] + (z != 1j))


@variation()
def beyond(x, y, place: Mode = 0, turns=3):
    written_out, looped = 0, 0
    for i in range(3):
        written_out += PRIMES[i - 1]
    for i in range(int(turns)):
        looped += PRIMES[i - 1]
    return PRIMES[place], 100 * written_out + looped


@variation()
def late_slip(z, mode: Mode = 0):
    if mode == 1:
        return math.sin(z.real, z.imag), 0
    if mode == 2:
        return Point(z, rgb=(1, 0, 0, 1))
    if mode == 3 and z.real > 0:
        return Point(z, 1)
    return z * _roots(1 / z.real if mode == 4 else 1)[0]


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
        (using("signed_powers"), lambda x, y: complex(*signed_powers(x, y))),
        (using("signed_powers", n=4), lambda x, y: complex(*signed_powers(x, y, 4))),
        (using("idioms"), lambda x, y: idioms(complex(x, y))),
        (using("idioms", unset=3), lambda x, y: idioms(complex(x, y), 3)),
        (using("beyond", place=1e9), lambda x, y: 17 + 707j),
        (using("beyond", place=-3), lambda x, y: 2 + 707j),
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


@pytest.mark.parametrize(
    ("flame", "cause"),
    [
        (("late_slip", {"mode": 1}), r"late_slip cannot use `math.sin\(z.real, z.imag\)`: .*one argument"),
        (("late_slip", {"mode": 2}), "rgb must have three parts"),
        (("late_slip", {"mode": 3}), "late_slip cannot be compiled: both ways"),
        (("late_slip", {"mode": 4}), "can take only parameters"),
        (("spaced", {"count": 0}), r"table _steps\(0\) cannot be made: float division by zero"),
        (("spaced", {"count": 1e15}), r"table _steps\(1e\+15\) cannot be made"),
    ],
)
def test_a_slip_that_only_some_settings_reach_is_named(flame, cause):
    with pytest.raises(ParameterError, match=cause):
        render(using(flame[0], **flame[1]), backend="cpu")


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


def test_code_that_was_traced_twice_is_the_same_code():
    """As it is when the view and a thumbnail begin the same flame at once."""
    xform = Xform(weight=1, variations=[Variation(name="swirl")])
    flame = Flame(xforms=[xform], final=xform)
    structure = Structure.of([flame])
    records = Tables.of(flame, structure).records
    for remembered in (shapes.split, shapes._ordinary, shapes._final):
        remembered.cache_clear()
    assert np.array_equal(Tables.of(flame, structure).records, records)
