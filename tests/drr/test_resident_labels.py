"""Labels that are on the GPU."""

import numpy as np
import pytest

import skiagraph as sg
from skiagraph.core.errors import collecting_notes
from skiagraph.core.render import Request
from skiagraph.device import DeviceArray
from skiagraph.drr.engine import renderer
from skiagraph.drr.params import DrrParams

pytestmark = pytest.mark.emulated

CT = sg.Volume(np.random.default_rng(0).integers(0, 900, (41, 50, 46), np.int16), hounsfield=True)
LAST = 2**32 - 1
# Coarser, shifted, and with x and y swapped.
OTHER_GRID = np.array([[0, 2, 0, -3], [1, 0, 0, 4], [0, 0, 1.25, 0.5], [0, 0, 0, 1]])
VIEW = {"size": (24, 20), "angle": 30, "tilt": 20}


def results(labels):
    """Outlines, masks, and the pictures of what is left after each way to drop voxels."""
    with collecting_notes(), renderer(CT, "cuda", labels) as drawn:
        facts = drawn.update(Request(DrrParams(**VIEW, outlines=True), {})).facts
        found = [[*facts.labels], facts.outlines.places]
        for options in (
            {},
            {"structures": (0, LAST), "remove_couch": True},
            {"materials": ((3, "titanium"),), "isolate": False, "kvp": 80, "scatter": True},
        ):
            found.append(drawn.result(DrrParams(**VIEW, **options)))
        (regions,) = drawn.labels.regions
        reach = regions.reach.download() if isinstance(regions.reach, DeviceArray) else regions.reach
    with collecting_notes(), sg.drr.Projector(CT, labels=labels, backend="cuda") as projector:
        return *found, reach, projector.project(**VIEW, masks=True, structures=(3, 0, LAST))[1].stack


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("affine", "specks"), [(CT.affine, 300), (OTHER_GRID, 0)], ids=["same grid", "other"]
)
def test_labels_on_the_card_give_the_hosts_results_and_are_not_read_back(monkeypatch, affine, specks):
    labels = np.zeros(CT.shape, np.uint32)
    labels[2:30, 5:48, 0:21], labels[8:41, 12:40, 21:45] = 3, LAST
    labels[0].flat[:specks] = 70_001 * np.arange(1, specks + 1)
    expected = results(sg.Volume(labels, affine=affine))

    download = DeviceArray.download

    def small_download(array, *args, **options):
        assert array.dtype == np.float32 or array.size < labels.size / 4  # pictures may come back
        return download(array, *args, **options)

    monkeypatch.setattr(DeviceArray, "download", small_download)
    monkeypatch.setattr("skiagraph.xray.cuda.regions._FIRST_ROOM", 4)  # the specks overflow it
    found = results(sg.Volume(DeviceArray.of(labels), affine=affine))
    for one, other in zip(found, expected, strict=True):
        assert np.any(other)
        np.testing.assert_array_equal(one, other)
