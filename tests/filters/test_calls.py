"""Arguments, steps written as text, and what comes back."""

import itertools

import numpy as np
import pytest

from oracles.filters import assert_right, noise
from skiagraph import SkiagraphError, SkiagraphWarning, Volume, filters
from skiagraph.core.timing import recording
from skiagraph.filters.notation import parse_step
from skiagraph.filters.params import FilterParams
from skiagraph.filters.steps import STEPS
from skiagraph.workspaces.filters import bench

pytestmark = pytest.mark.emulated

DATA = noise((6, 7, 16), "uint8")
DATA.flags.writeable = False


def test_a_pipeline_is_its_steps_in_order(backend):
    chained = filters.apply(DATA, "median:size=3", "gaussian:sigma=0,1,1", backend=backend)
    by_hand = filters.gaussian(filters.median(DATA, backend=backend), (0, 1, 1), backend=backend)
    np.testing.assert_array_equal(chained, by_hand)
    np.testing.assert_array_equal(filters.apply(DATA, backend=backend), DATA)


@pytest.mark.parametrize(("dtype", "working"), [("int8", "int16"), ("int32", "float32"), (">f8", "float32")])
def test_other_types_are_converted_with_a_note(backend, dtype, working):
    data = (DATA // 2).astype(dtype)
    with pytest.warns(SkiagraphWarning, match=f"filtered as {working}"):
        result = filters.box(data, backend=backend)
    assert_right("box", data.astype(working), result, size=3)


def test_what_is_assumed_of_an_array_is_said():
    with pytest.warns(SkiagraphWarning, match="taken as 1 mm"):
        assert_right("gaussian", DATA, filters.gaussian(DATA, 0.5, unit="mm"), sigma=0.5)


def test_views_and_numpy_numbers_are_taken_as_they_are_meant(backend):
    view = DATA[::-1].transpose(2, 0, 1)
    assert_right("box", view, filters.box(view, np.array([3, 1, 3]), backend=backend), size=(3, 1, 3))
    assert_right("gaussian", view, filters.gaussian(view, np.float32(0.5), backend=backend), sigma=0.5)


@pytest.mark.parametrize(
    ("text", "sigmas"),
    [
        ("gaussian", (1, 1, 1)),
        (" Gaussian: sigma = 2 ", (2, 2, 2)),
        ("gaussian:sigma=1.5mm", (0.75, 1.5, 3)),
        ("gaussian:sigma=0,1,2", (0, 1, 2)),
        ("gaussian:sigma=2x1x0", (0, 1, 2)),
        ("gaussian:sigma=2mm,2mm,1mm", (1, 2, 2)),
        ("unsharp-mask:amount=2,sigma=1,2,3", (1, 2, 3)),
        ("bilateral:sigma=.5:range-sigma=3e1", (0.5, 0.5, 0.5)),
    ],
)
def test_steps_are_read_from_text(text, sigmas):
    assert parse_step(text).sigmas((2, 1, 0.5)) == sigmas


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: filters.apply(DATA, "gauss"), "no filter 'gauss'. Choose from gaussian"),
        (lambda: filters.apply(DATA, "gaussian:2"), "gaussian takes sigma=N"),
        (lambda: filters.apply(DATA, "gaussian:sigma=1,5"), "one number, or three"),
        (lambda: filters.apply(DATA, "gaussian:sigma=2ft"), "'2ft' is not a number"),
        (lambda: filters.apply(DATA, "gaussian:sigma=1,sigma=2"), "sigma is given twice"),
        (lambda: filters.apply(DATA, "bilateral"), "range_sigma is missing"),
        (lambda: filters.apply(DATA, ["box"]), "string of its own"),
        (lambda: filters.gaussian(DATA, (1, -1, 1)), "sigma cannot be -1"),
        (lambda: filters.gaussian(DATA, np.nan), "sigma cannot be nan"),
        (lambda: filters.gaussian(Volume(DATA, (1e-6,) * 3), 1, unit="mm"), r"comes to 1e\+06 voxels"),
        (lambda: filters.gaussian(DATA, 1, mode="edge"), "mode cannot be 'edge'"),
        (lambda: filters.gaussian(DATA, 1, cval=3), "no parameter 'cval'"),
        (lambda: filters.gaussian(DATA[0], 1), "three axes"),
        (lambda: filters.median(DATA, 7), "size cannot be 7"),
        (lambda: filters.box(DATA, 0), "size cannot be 0"),
        (lambda: filters.bilateral(DATA, 30, range_sigma=1), "neighbours of each voxel"),
        (lambda: filters.convolve(DATA, np.ones((3, 3))), r"shape \(3, 3\)"),
        (lambda: filters.box(DATA, out=np.empty(DATA.shape)), "C-ordered uint8 array"),
        (lambda: filters.box(same := DATA.copy(), out=same), "out cannot be the input"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(SkiagraphError, match=message):
        call()


def test_every_step_survives_being_saved():
    needs = {
        "bilateral": ":range_sigma=3",
        "diffusion": ":kappa=3",
        "convolve": ":weights=" + ",".join("1" * 27),
    }
    params = FilterParams(steps=tuple(parse_step(name + needs.get(name, "")) for name in STEPS))
    assert FilterParams.model_validate_json(params.model_dump_json()) == params


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("method", "kernels"),
    [
        ("auto", ["fused"]),
        ("three-pass", ["x pass", "y pass", "z pass"]),
        *((method, [method]) for method in ("naive", "texture", "shared")),
    ],
)
def test_each_method_runs_its_own_kernels_without_spilling(method, kernels):
    with recording() as recorded:
        filters.box(DATA, method=method, backend="cuda")
    launched = {name: span.resources for name, span in recorded.spans().items() if span.resources}
    assert list(launched) == [f"box, {name}" for name in kernels]
    assert all(used.registers and not used.local_bytes for used in launched.values())


def test_the_benchmark_compares_with_a_copy(backend):
    copy, *rows = itertools.takewhile(lambda row: "blobs" not in row.case, bench.run(backend, quick=True))
    assert [row.figures["x copy"] for row in rows] == [pytest.approx(row.ms / copy.ms) for row in rows]
    assert len(rows) == 3
