"""Beams and detectors, against SpekPy 2.5.4 and xraydb 4.6."""

import numpy as np
import pytest

import skiagraph as sg
from skiagraph.drr import Spectrum, project
from skiagraph.drr.physics.materials import per_mm

pytestmark = pytest.mark.emulated

CORTICAL_HU = 1762
# The half-value layer, the mean energy and the photons; the shares of photons and of energy behind 100 and
# 200 mm of water and 20 mm of bone; and the share that CsI stops behind 200 mm of water.
TUBES = [
    (
        60,
        {"Al": 2.5},
        (2.082, 35.95, 743e3),
        (0.05015, 0.05945, 0.003784, 0.004805, 0.06535, 0.08404, 0.004809),
    ),
    (
        80,
        {"Al": 2.5},
        (2.734, 42.90, 1524e3),
        (0.0723, 0.08628, 0.007226, 0.009316, 0.1282, 0.1662, 0.008861),
    ),
    (
        120,
        {"Al": 2.5, "Cu": 0.1},
        (6.415, 59.81, 2634e3),
        (0.1158, 0.1294, 0.01531, 0.01835, 0.2612, 0.3079, 0.01607),
    ),
]


def slab(*layers):
    """Of (HU, mm), across an AP beam."""
    column = np.concatenate([np.full(mm // 10, hu, np.int16) for hu, mm in layers])
    return sg.Volume(np.tile(column[None, :, None], (2, 1, 2)), (500, 10, 500), hounsfield=True)


def central(volume, backend, **options):
    return project(volume, size=(1, 1), backend=backend, **options).item()


def flat(volume, backend, **options):
    view = {"size": (128, 128), "pixel_pitch": 0.5, "source_to_detector": 2000, "quantity": "intensity"}
    return project(volume, backend=backend, seed=1, **view | options).astype(float)


@pytest.mark.parametrize(("kvp", "filtration", "quality", "shares"), TUBES)
def test_a_tube_has_its_half_value_layer_and_transmissions(backend, kvp, filtration, quality, shares):
    tube = Spectrum.tube(kvp, filtration)
    assert (tube.half_value_layer_mm, tube.mean_kev, sum(tube.photons)) == pytest.approx(quality, rel=0.01)
    cases = [
        (one, kind) for one in ((0, 100), (0, 200), (CORTICAL_HU, 20)) for kind in ("counting", "energy")
    ]
    beam = {"kvp": kvp, "filtration": filtration, "quantity": "intensity"}
    found = [central(slab(one), backend, detector=kind, **beam) for one, kind in [*cases, ((0, 200), "csi")]]
    assert found == pytest.approx(shares, rel=0.01)


@pytest.mark.parametrize("method", ["joseph", "siddon", "linear"])
@pytest.mark.parametrize(
    ("kev", "water", "bone"), [(30, 0.3756, 1.331), (60, 0.2059, 0.3148), (2000, 0.04942, 0.04607)]
)
def test_bone_has_its_own_attenuation_at_each_energy(backend, method, kev, water, bone):
    """NIST's values, in cm²/g."""
    found = central(slab((0, 50), (CORTICAL_HU, 20), (-500, 40)), backend, energy=kev, method=method)
    assert found == pytest.approx(7 * water + 2 * 1.92 * bone, rel=0.002)


def test_without_the_split_all_is_water_and_at_the_cts_energy_it_makes_no_difference(backend):
    volume = slab((30, 50), (800, 20))
    assert central(volume, backend, energy=30, split_bone=False) == pytest.approx(0.3756 * 8.75, rel=1e-4)
    assert central(volume, backend, energy=64.06) == pytest.approx(central(volume, backend), rel=1e-3)


def test_no_thickness_underflows(backend):
    assert central(slab((0, 1000)), backend, energy=10) == pytest.approx(532.9, rel=1e-3)


@pytest.mark.parametrize(("kvp", "aluminium"), [(40, 0.5), (77.5, 2.5), (150, 1)])
def test_a_few_bins_give_what_the_whole_spectrum_does(kvp, aluminium):
    tube = Spectrum.tube(kvp, {"Al": aluminium})
    for water, bone in ((10, 0), (100, 20), (400, 60)):
        passed = np.exp(-water * per_mm("water", tube.kev) - bone * per_mm("bone", tube.kev))
        expected = -np.log(np.average(passed, weights=np.multiply(tube.kev, tube.photons)))
        found = central(slab((0, water), (CORTICAL_HU, bone)), "cpu", kvp=kvp, filtration={"Al": aluminium})
        assert found == pytest.approx(expected, rel=0.003)


@pytest.mark.parametrize(
    ("material", "kev", "per_cm"),
    [
        ("titanium", 60, 0.7661 * 4.506),
        ("steel", 100, 0.388 * 8),
        ("iodine", 33, 0.664 + 0.3300),
        ("iodine", 34, 3.362 + 0.3178),
    ],
)
def test_a_metal_replaces_tissue_and_iodine_is_added_with_its_edge(backend, material, kev, per_cm):
    volume, labels = slab((0, 50)), np.zeros((2, 5, 2), np.uint8)
    labels[:, 1], labels[:, 3] = 7, 8
    found = central(volume, backend, labels=labels, materials={7: material}, energy=kev)
    assert found - 40 * per_mm("water", kev) == pytest.approx(per_cm, rel=0.02)


@pytest.mark.parametrize(("detector", "excess"), [("counting", 1), ("energy", 1.039)])
def test_mas_gives_the_tubes_photons_and_the_detectors_own_variance(backend, detector, excess):
    photons = 1524e3 * 2 * 0.5**2 / 2**2 * 0.007226  # behind the water
    picture = flat(
        slab((0, 200)),
        backend,
        kvp=80,
        mas=2,
        detector=detector,
        size=(512, 512),
        pixel_pitch=0.5,
        beam="parallel",
    )
    assert picture.var() / picture.mean() ** 2 * photons == pytest.approx(excess, rel=0.012)


def test_electronic_noise_adds_its_variance_and_is_not_blurred(backend):
    air = slab((-1000, 10))
    assert flat(air, backend, photons=400, electronic_noise=15).var() == pytest.approx(625 / 400**2, rel=0.04)
    blurred = flat(air, backend, photons=400, electronic_noise=15, detector_blur=1.5)
    assert blurred.var() == pytest.approx((225 + 400 / (4 * np.pi * 3**2)) / 400**2, rel=0.04)


def test_the_focal_spot_leaves_the_noise_white(backend):
    assert flat(slab((-1000, 10)), backend, photons=400, focal_spot=5).var() == pytest.approx(
        1 / 400, rel=0.04
    )


@pytest.mark.parametrize(
    ("options", "sigma"),
    [
        ({"detector_blur": 0.1}, 0.1),
        ({"detector_blur": 2}, 2),
        ({"focal_spot": 1.2, "detector_blur": 0.5}, np.hypot(0.5, 3 * 1.2 / 2.3548)),
    ],
)
def test_blur_widens_a_bead_by_its_variance(backend, options, sigma):
    def variances(**blur):
        view = {"source_to_axis": 500, "source_to_detector": 2000, "size": (64, 64), "pixel_pitch": 0.5}
        shadow = 1 - project(bead, quantity="intensity", backend=backend, **view, **blur).astype(float)
        return np.array(
            [np.average(((np.arange(64) - 31.5) / 2) ** 2, weights=shadow.sum(a)) for a in (0, 1)]
        )

    bead = sg.Volume(np.full((1, 1, 1), 30000, np.int16), hounsfield=True)
    assert variances(**options) - variances() == pytest.approx([sigma**2] * 2, rel=0.02)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("keV,photons\n30,1.5\n50.5,3e2\n", "utf-8-sig"),
        ('"Energy [keV]";"N"\r\n30;1,5\r\n50,5;3,0E+02\r\n;\r\n', "cp1252"),
        ("# made for 2 tubes\n\nE (MeV)\tΦ\n0.0505\t300\n0.03\t1.5  # the line\n", "utf-16"),
        (",keV,n,note\n,30,1.5,a b\n,50.5,300,\n", "ascii"),
        ("80kVp 2.5mmAl\n30 1.5\n50.5 300\n", "ascii"),
        ("energy_eV, n\n30000, 1.5,\n50500, 300,\n", "ascii"),
        ('"30","1,5"\r"50,5","300"\r', "ascii"),
    ],
)
def test_a_spectrum_reads_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "s.csv").write_bytes(text.encode(encoding))
    spectrum = Spectrum.load(tmp_path / "s.csv")
    assert (*spectrum.kev, *spectrum.photons) == pytest.approx((30, 50.5, 1.5, 300))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no line holds two numbers"),
        ("30\n40\n", "no line holds two numbers"),
        ("30 1\n40\n", "line 2 is not an energy"),
        ("keV,n\nn/a,1\n40,1\n", "neither a heading nor a bin"),
        ("4O 1\n80 1\n", "neither a heading nor a bin"),
        ("40 1O\n80 1\n", "neither a heading nor a bin"),
        ("30,1,5\n", "line 1 has 3 numbers"),
        ("30 1\n40 -1\n", "40 keV are negative"),
        ("30 1\n40 nan\n", "NaN"),
        ("30 0\n40 0\n", "no photons"),
        ("30 1\n50 1\n40 1\n", "40 follows 50"),
        ("0.03 1\n0.05 1\n", "eV or MeV"),
        ("30 1\n" * 30_000, "20,000 bins"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_spectrum_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(sg.SkiagraphError, match=f"s.csv.*{cause}"):
        central(slab((0, 10)), "cpu", spectrum=tmp_path / "s.csv")


def test_spekpys_file_gives_its_transmission(backend, data):
    file = data / "scans" / "spectra" / "w80kV_2.5Al.csv"
    assert central(slab((0, 200)), backend, spectrum=file, quantity="intensity") == pytest.approx(
        0.009316, rel=0.01
    )
    assert Spectrum.load(file).half_value_layer_mm == pytest.approx(2.734, rel=0.01)
