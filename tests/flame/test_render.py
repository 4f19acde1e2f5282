import numpy as np
import pytest

from oracles.flame import difference, gasket, spot, xform
from skiagraph.core.errors import ParameterError, collecting_notes
from skiagraph.core.progress import Cancelled, Progress, watching
from skiagraph.flame import Flame, Palette, Variation, render
from skiagraph.flame.backends import histogram

pytestmark = pytest.mark.emulated


def disc(**fields):
    return Flame(
        **{"xforms": (xform("blur_circle"),), "size": (40, 40), "scale": 15, "quality": 100} | fields
    )


def test_an_even_disc_has_the_brightness_of_the_formula_at_any_size(backend):
    flame = disc(gamma=1, brightness=2, estimator_radius=0)
    expected = 256 * 2 * 268 / 256 * np.log1p(1 / np.pi)
    for side, supersample in [(40, 1), (80, 1), (40, 3)]:
        picture = render(flame.replace(supersample=supersample), size=(side, side), bits=16, backend=backend)
        middle = slice(side * 3 // 10, side * 7 // 10)
        assert picture[middle, middle, :3].mean() / 256 == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("size", [(100, 40), (40, 100)])
def test_a_disc_is_round(backend, size):
    picture = render(disc(size=size, estimator_radius=0, filter=0), backend=backend)
    assert [picture[..., 0].any(axis=axis).sum() for axis in (0, 1)] == [30, 30]


def test_a_black_flame_on_white(backend):
    flame = disc(palette=Palette.of(np.zeros((256, 3))), background=(1, 1, 1), estimator_radius=0)
    picture = render(flame, backend=backend)
    assert picture[0, 0].tolist() == [255] * 4
    assert picture[20, 20].tolist() == [0, 0, 0, 255]


def test_a_step_of_zoom_doubles_the_scale_and_takes_four_times_the_iterations(backend):
    zoomed = render(gasket(zoom=1, scale=9, quality=10), backend=backend)
    assert (zoomed == render(gasket(scale=18, quality=40), backend=backend)).all()


def test_a_seed_repeats_its_picture(backend):
    first, again, other = (render(gasket(), seed=seed, backend=backend) for seed in (5, 5, 6))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("supersample", [1, 2])
def test_strips_leave_no_seam(backend, supersample, monkeypatch):
    flame = gasket(supersample=supersample, quality=3, filter=1, estimator_radius=4, rotate=20)
    whole = render(flame, bits=16, backend=backend)
    kind, heights = type(histogram(backend)), []
    monkeypatch.setattr(kind, "most_cells", lambda *_: 1300 * supersample**2)
    monkeypatch.setattr(
        kind, "aim", lambda s, f, anew, aim=kind.aim: heights.append(s.grid.height) or aim(s, f)
    )
    np.testing.assert_allclose(render(flame, bits=16, backend=backend), whole, atol=1)
    assert len(heights) > 3


@pytest.mark.cuda
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.filterwarnings("ignore::skiagraph.SkiagraphWarning")
def test_a_picture_can_stay_on_the_gpu(bits, monkeypatch):
    monkeypatch.setattr(type(histogram("cuda")), "most_cells", lambda *_: 2500)
    for flame in (gasket(), gasket(xforms=(), background=(1, 0.5, 0))):
        picture = render(flame, bits=bits, on_device=True)
        assert picture.__cuda_array_interface__["shape"] == (40, 48, 4)
        assert np.array_equal(picture.download(), render(flame, bits=bits, backend="cuda"))


def test_the_cpu_cannot_leave_a_picture_on_the_gpu():
    with pytest.raises(ParameterError, match="on_device"):
        render(gasket(), backend="cpu", on_device=True)


def test_motion_blur_shares_the_iterations_among_moments(backend):
    def blob(x, name="square"):
        return xform(name, post=(1, 0, 0, 1, x, 0))

    together = disc(xforms=(blob(-0.7), blob(0), blob(0), blob(9)), quality=400, gamma=1, brightness=1)
    moments = [
        together.replace(xforms=(blob(-0.7),)),
        together.replace(
            xforms=(blob(0), blob(0).replace(variations=(*blob(0).variations, Variation(name="flatten"))))
        ),
        together.replace(xforms=(blob(1),), center=(1, 0)),
        together.replace(xforms=()),
    ]
    assert difference(render(together, backend=backend), render(moments, backend=backend)) < 0.03


@pytest.mark.parametrize(
    ("xforms", "said"),
    [
        ((), "no xform with a weight"),
        ((xform("linear", weight=0),), "no xform with a weight"),
        ((xform("blur", opacity=0),), "no visible point"),
        ((spot(50, 0),), "no visible point"),
        ((xform("linear", coefs=(1e300, 0, 0, 1e300, 0, 0)),), "to infinity"),
        ((xform("mobius"),), "to infinity"),
    ],
)
def test_a_flame_with_nothing_to_show_is_blank_and_says_why(backend, xforms, said):
    with collecting_notes() as notes:
        picture = render(disc(xforms=xforms, background=(0, 0.5, 1), quality=10), backend=backend)
    assert (picture == (0, 128, 255, 255)).all()
    assert len(notes) == 1
    assert said in notes[0]


@pytest.mark.parametrize(
    ("xforms", "said"),
    [
        ((xform(),), "collapses to a point"),
        ((xform("linear", coefs=(3, 0, 0, 3, 0, 0)),), "unstable"),
        ((xform("blur", chaos=(0,)),), "Xaos"),
    ],
)
def test_other_troubles_are_told(backend, xforms, said):
    with collecting_notes() as notes:
        render(disc(xforms=xforms, quality=10), backend=backend)
    assert len(notes) == 1
    assert said in notes[0]


@pytest.mark.filterwarnings("error", "ignore::skiagraph.SkiagraphWarning")
@pytest.mark.parametrize("value", [1e-300, 1e300])
def test_extreme_numbers_are_drawn_without_a_fuss(backend, value):
    names = ["scale", "brightness", "gamma", "gamma_threshold", "vibrancy", "highlight_power", "rotate"]
    flames = [disc(**{name: value}) for name in [*names, "estimator_curve"]]
    flames += [disc(**{name: min(value, 25)}) for name in ("filter", "estimator_radius")]
    flames += [disc(center=(value, -value)), disc(scale=value, zoom=30 if value > 1 else -30)]
    for name in ("weight", "color", "color_speed", "opacity"):
        flames.append(disc(xforms=(xform("blur_circle", **{name: value}),) * 2))
    flames.append(disc(xforms=(xform("blur_circle", chaos=(value, value)),) * 2))
    for flame in flames:
        picture = render(flame, size=(8, 8), quality=4.0**-flame.zoom, backend=backend)
        assert (picture[..., 3] == 255).all()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"size": (0, 5)}, "size"),
        ({"size": (100_000, 100_000)}, "too large"),
        ({"quality": 0}, "quality"),
        ({"quality": float("nan")}, "quality"),
        ({"quality": 1e15}, "Lower the quality"),
        ({"seed": -1}, "seed"),
        ({"bits": 12}, "bits"),
        ({"method": "magic"}, "method"),
    ],
)
def test_bad_options_are_refused_by_name(options, said):
    with pytest.raises(ParameterError, match=said):
        render(gasket(), **options)


def test_a_long_render_reports_and_can_be_cancelled(backend, monkeypatch):
    monkeypatch.setattr(type(histogram(backend)), "stride", 1e5)
    progress = Progress(lambda fraction: progress.cancel())
    with watching(progress), pytest.raises(Cancelled):
        render(gasket(), quality=5e3, backend=backend)
    assert 0 < progress.fraction < 0.1
