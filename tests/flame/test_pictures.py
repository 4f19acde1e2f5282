"""Whole pictures against flam3's."""

import re
import shutil
from itertools import combinations, product

import numpy as np
import pytest

from oracles import flame as oracle
from skiagraph.flame import load_flames, render
from skiagraph.flame.formats import parse_flames
from skiagraph.flame.variations import find

pytestmark = pytest.mark.filterwarnings("ignore::skiagraph.SkiagraphWarning")

NOISE = {
    "b33rheart_sierpinski-6": 0.0036,
    "electricsheep.243.04616-0": 0.0151,
    "electricsheep.244.00016-0": 0.0671,
    "electricsheep.244.57686-0": 0.0126,
    "electricsheep.247.19679-0": 0.0181,
    "electricsheep.248.25703-0": 0.0489,
    "fr0st_samples-2": 0.0151,
    "tyrantwave_flippeddisc_normal-0": 0.0132,
}


@pytest.mark.parametrize("name", NOISE)
def test_reference_pictures(data, backend, name):
    folder = data / "flames" / "reference"
    reference = oracle.read_picture(folder / f"{name}.png")
    picture = render(
        load_flames(folder / f"{name}.flame")[0].replace(program="flam3", curves=[()] * 4), backend=backend
    )
    assert oracle.difference(reference, picture) <= oracle.limit(NOISE[name])


@pytest.mark.cuda
@pytest.mark.parametrize(("name", "index"), [("tyrantwave_base_forms", 10), ("b33rheart_sierpinski", 1)])
def test_small_pictures_of_flames_with_rare_xforms_are_as_good_as_the_cpus(data, name, index):
    text = (data / "flames" / f"{name}.flame").read_text("latin-1")
    flame = as_flam3_reads(list(oracle.shrunk(text, 160, 120, 150))[index])
    cpu, gpu = (
        [render(flame, seed=seed, partial=True, backend=each) for seed in range(8)]
        for each in ("cpu", "cuda")
    )
    noise = np.mean([oracle.difference(*pair) for pair in combinations(cpu, 2)])
    assert np.mean([oracle.difference(*pair) for pair in product(cpu, gpu)]) <= 1.08 * noise


@pytest.fixture
def flam3():
    if not shutil.which("flam3-render"):
        pytest.skip("flam3 is not installed")


def as_flam3_reads(xml):
    """Without the variations and the spellings that flam3 does not know."""
    (flame,) = parse_flames(re.sub(r' (linear3D|Spherical3D|Mobius)="[^"]*"', "", xml), "a test")

    def known(xform):
        kinds = [(used, find(used.name)) for used in xform.variations]
        return xform.replace(
            variations=tuple(used for used, kind in kinds if kind and kind.number is not None)
        )

    flame = flame.replace(program="flam3", extras=(), children=(), curves=[()] * 4, pitch=0, yaw=0)
    flame = flame.replace(perspective=0, depth_of_field=0)
    return flame.replace(xforms=tuple(map(known, flame.xforms)), final=flame.final and known(flame.final))


def misses(flames, backend):
    """Small pictures are quick, but their noise is itself noisy. So a miss is judged again at full size."""
    doubtful, judged = misses_at_their_size(flames, backend)
    larger = {name: next(oracle.shrunk(flames[name], 320, 240, 200)) for name in doubtful}
    return misses_at_their_size(larger, backend)[0] if larger else [], judged


def misses_at_their_size(flames, backend):
    """The names of the flames that differ from flam3's, and how many were not too empty to judge by."""
    missed, judged = [], 0
    pictures = (oracle.flam3_render(flames.values(), seed) for seed in "ab")
    for (name, xml), reference, other in zip(flames.items(), *pictures, strict=True):
        flame = as_flam3_reads(xml)
        background = np.minimum(256 * np.array(flame.background), 255)
        noise = oracle.difference(reference, other, background)
        if np.abs(reference[..., :3] - background).mean() >= 1 and noise <= 0.2:
            judged += 1
            # A few stray points can decide, so a miss gets a second seed.
            ours = (render(flame, seed=seed, partial=True, backend=backend) for seed in (0, 1))
            if all(oracle.difference(reference, each, background) > oracle.limit(noise) for each in ours):
                missed.append(name)
    return missed, judged


def test_sample_flames(flam3, data, backend):
    flames = {
        f"{path.name} {index}": xml
        for path in sorted((data / "flames").glob("*.flam*"))
        for index, xml in enumerate(oracle.shrunk(path.read_text("latin-1"), 96, 72, 50))
    }
    missed, judged = misses(flames, backend)
    assert missed == []
    assert judged >= 35


def test_random_flames(flam3, backend):
    missed, judged = misses(dict(enumerate(oracle.shrunk(oracle.flam3_genome(30), 88, 88, 30))), backend)
    assert missed == []
    assert judged >= 24


@pytest.mark.parametrize("early_clip", [False, True])
def test_transparent_pictures_have_straight_alpha(flam3, data, backend, early_clip):
    text = (data / "flames" / "reference" / "electricsheep.247.19679-0.flame").read_text()
    (xml,) = oracle.shrunk(text, 96, 56, 200)
    theirs = [oracle.flam3_render([xml], s, transparency=1, earlyclip=int(early_clip))[0] for s in "abcd"]
    options = {"transparent": True, "early_clip": early_clip, "backend": backend}
    ours = [render(as_flam3_reads(xml), seed=seed, **options) for seed in range(4)]

    def mean_difference(pairs, channels):
        # A lone hit has full colour in straight alpha, so one pair of pictures is too noisy to judge by.
        return np.mean([oracle.difference(a[..., channels], b[..., channels]) for a, b in pairs])

    for channels in ([0, 1, 2], [3, 3, 3]):
        noise = mean_difference(combinations(theirs, 2), channels)
        assert mean_difference(product(theirs, ours), channels) <= oracle.limit(noise)
