import cmath
import inspect
import json
import math
import pkgutil
import shutil
import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path
from typing import get_args
from xml.etree.ElementTree import Element

import numpy as np
import pytest

from oracles.flame import gasket, spot, xform
from skiagraph.core.errors import collecting_notes
from skiagraph.core.folders import config_folder
from skiagraph.device import Buffers
from skiagraph.flame import Flame, Point, Variation, Xform, load_flames, render, variations
from skiagraph.flame.cpu.histogram import sample_points
from skiagraph.flame.cuda.orbits import Orbits
from skiagraph.flame.cuda.structs import OUTPUT, TALLY
from skiagraph.flame.emitter.shapes import split
from skiagraph.flame.emitter.xforms import Dialect
from skiagraph.flame.formats.xforms import read_xform, xform_attributes
from skiagraph.flame.model import Program
from skiagraph.flame.rendering.histogram import Grid
from skiagraph.flame.rendering.undrawn import undrawn
from skiagraph.flame.variations import find, kinds, parameter_of
from skiagraph.flame.variations.registry import built_in, reload

pytestmark = pytest.mark.emulated

LEVELS = (0.07, 0.29, 0.46, 0.71, 0.93)


def images(cases, backend):
    """For each (xform, points, count): what the back end makes of each point, as arrays of complex numbers.

    The xform is the final one of a flame whose others jump to the points, and colour them by number.
    """
    flames = [
        Flame(
            xforms=tuple(spot(z.real, z.imag, color=i, color_speed=1) for i, z in enumerate(points)),
            final=final.replace(color_speed=0),
            size=(1, 1),
            center=(0.5, 0.5),
            scale=1,
        )
        for final, points, _ in cases
    ]
    for flame, (_, points, count) in zip(flames, cases, strict=True):
        found = sample_points(flame, count) if backend == "cpu" else device_points(flame, flames, count)
        yield [found[found[:, 2] == i, :2].astype(float) @ (1, 1j) for i in range(len(points))]


def device_points(flame, flames, count):
    buffers = Buffers()
    orbits = Orbits(buffers, flames, "Points", 0, 1)
    orbits.aim(flame, Grid(1, 1, 1, 0).camera(flame))
    steps = -(-count // orbits.count)
    points = buffers.get("points", (steps * orbits.count, 4), np.float32)
    orbits.run(
        steps, np.array(((0, 0), points.argument, buffers.get("tally", 1, TALLY).argument, 0, 0, 0), OUTPUT)
    )
    return points.download()


@pytest.fixture(scope="module")
def vectors(data):
    def read(attributes):
        used = {name: Variation(name=name, weight=text) for name, text in attributes.items() if find(name)}
        for name, text in attributes.items():
            if owner := parameter_of(name):
                used[owner[0]] = used[owner[0]].with_parameter(owner[1], float(text))
        return Xform(variations=tuple(used.values()), coefs=attributes["coefs"].split())

    found = json.loads((data / "flames" / "variation-vectors.json").read_text())
    return [vector | {"xform": read(vector["xform"])} for vector in found]


def test_all_99_have_flam3s_names_and_numbers(vectors):
    assert [kinds()[vector["name"]].number for vector in vectors] == list(range(99))


def test_definitions_match_flam3_in_float64(vectors):
    for vector in (vector for vector in vectors if "points" in vector):
        (used,), coefs = vector["xform"].variations, vector["xform"].coefs
        function = find(used.name).function
        for x, y, *expected in vector["points"]:
            z = x * complex(*coefs[:2]) + y * complex(*coefs[2:4]) + complex(*coefs[4:])
            given = {"z": z, "x": z.real, "y": z.imag, "depth": 0, "w": used.weight, "program": "flam3"}
            given |= dict(zip(("xx", "xy", "yx", "yy", "ox", "oy"), coefs, strict=True))
            needed = [a.name for a in inspect.signature(function).parameters.values() if a.default is a.empty]
            result = function(*(given[name] for name in needed), **dict(used.parameters))
            result = result.z if isinstance(result, Point) else result
            assert [result.real, result.imag] == pytest.approx(expected, rel=1e-7, abs=1e-7), used.name


def test_every_variation_matches_flam3(vectors, backend):
    cases = [
        (vector["xform"], [complex(*row[:2]) for row in vector["points"]], 1024 * 8)
        if "points" in vector
        else (vector["xform"], [complex(*vector["input"])], 200_000)
        for vector in vectors
    ]
    for vector, found in zip(vectors, images(cases, backend), strict=True):
        if "points" in vector:
            expected = [complex(*row[2:]) for row in vector["points"]]
            assert [each[0] for each in found] == pytest.approx(expected, rel=1e-4, abs=1e-4), vector["name"]
            continue
        for values, key in ((found[0].real, "x_quantiles"), (found[0].imag, "y_quantiles")):
            for level, quantile in zip(LEVELS, vector[key], strict=True):
                margin = 1e-4 * max(1, abs(quantile))
                assert np.mean(values < quantile - margin) <= level + 0.01, vector["name"]
                assert np.mean(values <= quantile + margin) >= level - 0.01, vector["name"]


def using(name, weight=1, **parameters):
    return Xform(variations=(Variation(name=name, weight=weight, parameters=tuple(parameters.items())),))


def test_every_variation_is_credited_described_traced_and_compared_with_its_program():
    files = Path(__file__).with_name("points").glob("*.jsonl")
    cases = [json.loads(line) for path in files for line in path.read_text().splitlines()]
    used = (find(name, case["program"]) for case in cases for name in case["xform"])
    compared = {kind.function for kind in used if kind}
    assert [name for name, kind in built_in().items() if not (kind.author and kind.function.__doc__)] == []
    assert [name for name, k in built_in().items() if k.number is None and k.function not in compared] == []
    for name in built_in():
        for program in get_args(Program):
            assert split(using(name), Dialect(program, True, ("depth", "paint"))).shape.code


def test_no_variation_hides_another_of_its_name():
    modules = pkgutil.iter_modules(variations.__path__, f"{variations.__name__}.")
    values = [value for module in modules for value in vars(import_module(module.name)).values()]
    marked = {value.kind for value in values if inspect.isfunction(value) and hasattr(value, "kind")}
    assert sorted(kind.name.lower() for kind in marked) == sorted({name.lower() for name in built_in()})


def test_the_families_are_not_imported_until_a_variation_is_asked_for():
    code = "import sys, skiagraph.flame.engine; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert variations.__name__ in loaded.split()
    assert not {kind.function.__module__ for kind in built_in().values()}.intersection(loaded.split())


@pytest.mark.parametrize(
    ("program", "written"),
    [
        ("jwildfire", "linear3D Spherical3D bwraps7 bwraps7_gain post_bwraps2"),
        ("fractorium", "linear3D Spherical3D bwraps bwraps_gain post_bwraps"),
    ],
)
def test_variations_are_written_under_names_that_their_program_knows(program, written):
    given = dict.fromkeys(["linear3D", "spherical3D", "bwraps2", "bwraps2_gain", "post_bwraps2"], "1")
    read = read_xform(Element("xform", given), 0, program)
    attributes = xform_attributes(read, "xform", Flame(program=program))
    assert [name for name in attributes if name in written.split()] == written.split()
    assert attributes[f"{written.split()[-1]}_cellsize"] == "1"  # no program is left to guess a default


@pytest.mark.parametrize("part", ["_", "pre_", "julian_"])
def test_an_endless_name_is_no_variation_and_no_parameter(part):
    assert find(part * 10**6 + "julian") is None
    assert parameter_of(part * 10**6 + "julian_power") is None


def test_closed_forms(backend):
    z = 0.6 - 0.8j
    expected = [
        # Where float32 overflows and float64 does not.
        (using("tanh"), 100 + 1j, 1),
        (using("coth"), -300 + 1j, -1),
        (using("tan"), 1 + 100j, 1j),
        (using("cot"), 1 + 100j, -1j),
        (using("sech"), 200, 0),
        (using("foci"), 500 + 1j, 1),
        (using("rings2"), 3 + 4j, 3 + 4j),
        (using("elliptic"), 0.5 + 1e-4j, complex(1 / 3, 2 / math.pi * 1e-4 / 1.5**0.5)),
        # Those that flam3 lacks.
        (using("linear3D", 2), z, 2 * z),
        (using("Spherical3D"), 2 * z, z / 2),
        (using("flatten"), z, 0),
        (using("hemisphere"), z, z / 2**0.5),
        (using("twoface"), 2 * z, z / 2),
        (using("twoface"), -2 * z, -2 * z),
        (using("unpolar", 2 * math.pi), 0.5 + 1j, math.e * complex(math.sin(0.5), math.cos(0.5))),
        (using("crop"), 3 + 0.5j, 1 + 0.5j),
        (using("crop", zero=1), 3 + 0.5j, 0),
        (using("epispiral", n=2, holes=0.5), cmath.rect(3, math.pi / 6), cmath.rect(1.5, math.pi / 6)),
        (using("curl3D", cx=0.5), z, z / (1 + 0.5 * z)),
        (using("blur_zoom", x=1), z, z),
        (using("blur_pixelize", size=0.5, scale=0), z, 0.75 - 0.75j),
        (using("julia3D", power=1), z, z),
        (using("bwraps7", gain=0.001), 0.7 + 0.5j, 0.7 + 0.5j),
        (
            using("bwraps", inner_twist=math.pi / 2, outer_twist=math.pi / 2),
            0.75 + 0.5j,
            0.5 + 0.5j - 17j / 65,
        ),
        (using("bwraps"), 0.95 + 0.95j, 0.95 + 0.95j),
        # Stages.
        (
            xform("pre_exp", "linear", "spherical", "post_sin"),
            z,
            cmath.sin(cmath.exp(z) + cmath.exp(-z.conjugate())),
        ),
        (xform("pre_exp", "pre_sin", "linear"), z, cmath.sin(cmath.exp(z))),
        (xform("pre_sin", "pre_exp", "linear"), z, cmath.exp(cmath.sin(z))),
        (xform("pre_exp"), z, cmath.exp(z)),
        (xform("pre_flatten", "linear", "post_flatten"), z, z),
        (xform("linear", "unheard_of", post=(0, 1, -1, 0, 2, 0)), z, 1j * z + 2),
        (xform(), z, 0),
        (using("log", 0), 0, 0),
    ]
    cases = [(final, [complex(point)], 256) for final, point, _ in expected]
    for (final, _, result), found in zip(expected, images(cases, backend), strict=True):
        assert found[0][0] == pytest.approx(result, abs=1e-5), final.variations


def test_random_ones_have_their_moments(backend):
    far_waves = xform("waves", coefs=(1, 0, 1, 1e-3, 0, 1))  # the sine of 1e10 y, which is noise
    expected = [
        (xform("blur_circle"), 0, 1 / 2),
        (xform("sineblur"), 0, 1 / 2 - 2 / math.pi**2),
        (xform("pre_gaussian_blur", "linear"), 2, 1 / 3),
        (xform("linear", "post_square"), 2, 1 / 6),
        (using("blur_zoom", length=1), 3, 1 / 3),
    ]
    cases = [(final, [2 + 0j], 50_000) for final, _, _ in expected]
    *found, waves = images([*cases, (far_waves, np.linspace(-1, 1, 400) * (1j - 1), 100_000)], backend)
    for (final, mean, variance), (points,) in zip(expected, found, strict=True):
        assert (points.mean(), points.var()) == pytest.approx((mean, variance), abs=0.015), final.variations
    assert np.var([points[0].real for points in waves if len(points)]) == pytest.approx(0.5, abs=0.08)


@pytest.fixture
def add_file():
    def add(name, text):
        config_folder("variations").mkdir(exist_ok=True)
        header = "import math\nfrom skiagraph.flame import variation\n\n@variation()"
        config_folder("variations", name).write_text(header + textwrap.dedent(text))
        reload()

    yield add
    reload()


def test_a_users_variation_runs_as_python_would_run_it(add_file, backend):
    add_file(
        "folds.py",
        """
        def folds(x, y, w, height=0.5):
            for turn in range(3):
                if x > height and not y < -1 or x < -2:
                    x, y = y - turn, x % 1.5
                elif 0 < y <= 1:
                    y *= -math.tanh(x) + (x > 0)
                else:
                    x += math.hypot(x, y) // 2
            if abs(y) > 1:
                return w * math.atan(x), math.ceil(y)
            return w * math.asin(y), math.copysign(2**x, y)
        """,
    )
    points = np.random.default_rng(0).uniform(-3, 3, (40, 2)) @ (1, 1j)
    (found,) = images([(using("folds", 2, height=0.25), points, 20_000)], backend)
    expected = [complex(*find("folds").function(z.real, z.imag, 2, 0.25)) for z in points]
    assert [each[0] for each in found] == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert parameter_of("post_folds_height") == ("post_folds", "height")


def test_a_users_names_mean_the_users_variation_and_parameters(add_file):
    add_file("crop.py", "\ndef crop(z, lambda_=1, max_points=5): return z * lambda_ * max_points")
    attributes = {"post_crop": "1", "post_crop_lambda_": "3", "post_crop_max_points": "7"}
    read = read_xform(Element("xform", attributes), 0, "flam3")
    assert find("post_crop").function is find("crop").function
    assert read.variations == (Variation(name="post_crop", parameters=[("lambda", 3), ("max_points", 7)]),)
    assert not undrawn(Flame(xforms=[read]))


def test_the_example_variation_draws_its_rose(add_file, backend, tmp_path):
    config_folder("variations").mkdir()
    shutil.copy(Path(__file__).parents[2] / "examples" / "variation_rose.py", config_folder("variations"))
    reload()
    (tmp_path / "rose.flame").write_text(
        """<flame size="128 128" scale="60" quality="20" filter="0" estimator_radius="0">
        <xform weight="1" pre_blur_circle="1" rose="1" rose_petals="3" rose_depth="0.8" coefs="0 0 0 0 0 0"/>
        <color index="0" rgb="255 255 255"/></flame>"""
    )
    lit = render(load_flames(tmp_path / "rose.flame")[0], backend=backend)[..., 0] > 0
    y, x = (np.mgrid[:128, :128] - 63.5) / 60
    beyond = np.hypot(x, y) - (0.6 + 0.4 * np.cos(3 * np.arctan2(y, x)))
    assert lit[beyond < -0.05].all()
    assert not lit[beyond > 0.05].any()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\ndef bad(z):\n import os", "cannot use `import os`"),
        ("\ndef bad(z, size): return z", "size needs a default"),
        ("\ndef bad(x): return x", "must return a complex number"),
        ("\ndef bad(z): return math.gamma(z.real), 0", "cannot use `math.gamma(z.real)`"),
        ("\ndef bad(z:", "bad.py"),
    ],
)
def test_a_faulty_file_is_named_and_costs_nothing_else(add_file, text, cause):
    add_file("bad.py", text)
    with collecting_notes() as notes:
        assert find("bad") is None
    assert len(notes) == 1
    assert cause in notes[0]
    assert render(gasket(), backend="cpu")[..., :3].any()
