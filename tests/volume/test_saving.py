import errno
import gzip
import os
import re
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from scipy.spatial.transform import Rotation

from oracles.volumes import DETACHED, LITTLE, VOXELS, ct_series, save_slices
from skiagraph import SkiagraphError, SkiagraphWarning, Volume, load_volume, save_volume
from skiagraph.core.progress import Cancelled, Progress, watching
from skiagraph.files import limits
from skiagraph.volume import writing

pytestmark = pytest.mark.filterwarnings("error::skiagraph.SkiagraphWarning", "ignore:.*sheared grid")

SUFFIXES = [suffix for suffix in writing.SUFFIXES if suffix not in (".zarr", ".ome.tiff")]  # other spellings

# Turned, mirrored and sheared.
AFFINE = np.eye(4)
AFFINE[:3, :3] = Rotation.from_rotvec([0.3, -0.2, 0.9]).as_matrix() @ [
    [-0.5, 0, 0],
    [0, 0.7, 0.4],
    [0, 0, 2.5],
]
AFFINE[:3, 3] = [-114.6, 3, 694.7]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "u8", "f4", "f8"])
def test_voxels_geometry_and_units_survive(tmp_path, suffix, dtype):
    path = tmp_path / f"tête 1{suffix.upper() if dtype == 'u1' else suffix}"
    save_volume(Volume(VOXELS.astype(dtype), affine=AFFINE, hounsfield=True), path)
    volume = load_volume(path)
    kept = "u4" if dtype == "u8" and ".ome.tif" in suffix else dtype
    np.testing.assert_array_equal(volume.data, VOXELS.astype(kept), strict=True)
    np.testing.assert_allclose(volume.affine, AFFINE, rtol=1e-7, atol=1e-12)
    assert volume.hounsfield


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (3, 4, 3), (1, 5, 6), (5, 1, 6), (5, 6, 1), (2049, 5, 5), (2, 1, 40000)]
)
def test_odd_shapes_survive_and_are_not_taken_for_ct(tmp_path, suffix, shape):
    voxels = (np.arange(np.prod(shape)) % 50 - 1020).astype(np.int16).reshape(shape)
    save_volume(Volume(voxels), tmp_path / f"a{suffix}")
    volume = load_volume(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(volume.data, voxels, strict=True)
    assert not volume.hounsfield


def test_other_programs_read_what_we_write(tmp_path):
    for suffix in SUFFIXES:
        save_volume(Volume(VOXELS, affine=AFFINE), tmp_path / f"a{suffix}")
    for name in ("a.nrrd", "a.nhdr", "a.raw.nhdr", "a.npy.nhdr"):
        voxels, header = nrrd.read(str(tmp_path / name), index_order="C")
        assert np.array_equal(voxels, VOXELS)
        assert np.array_equal([*header["space directions"], header["space origin"]], AFFINE[:3].T)
    for name in ("a.nii", "a.nii.gz"):
        image = nibabel.load(tmp_path / name)
        assert np.array_equal(image.get_fdata().T, VOXELS)
        np.testing.assert_allclose(np.diag([-1, -1, 1, 1]) @ image.affine, AFFINE, rtol=1e-7)
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), VOXELS)
    assert np.array_equal(np.load(tmp_path / "a.npy"), VOXELS)
    assert (tmp_path / "a.raw").read_bytes() == LITTLE


@pytest.mark.parametrize("suffix", [".mhd", ".nhdr"])
def test_a_new_header_leaves_the_original_raw_file_alone(tmp_path, suffix):
    (tmp_path / "a.raw").write_bytes(LITTLE)
    save_volume(Volume(VOXELS + 1), tmp_path / f"a{suffix}")
    assert (tmp_path / "a.raw").read_bytes() == LITTLE


def test_a_saved_raw_file_is_not_read_by_an_older_header(tmp_path):
    (tmp_path / "a.nhdr").write_text(DETACHED[".nhdr"].format("a.raw"))
    save_volume(Volume(VOXELS[:2].astype(np.float32)), tmp_path / "a.raw")
    assert np.array_equal(load_volume(tmp_path / "a.raw").data, VOXELS[:2])


def test_an_npy_file_does_not_inherit_the_geometry_of_an_earlier_one(tmp_path):
    save_volume(Volume(VOXELS, affine=AFFINE), tmp_path / "a.npy")
    np.save(tmp_path / "a.npy", VOXELS[:2])
    with pytest.warns(SkiagraphWarning, match="not used"):
        assert load_volume(tmp_path / "a.npy").spacing == (1, 1, 1)
    save_volume(Volume(VOXELS), tmp_path / "a.npy")
    assert load_volume(tmp_path / "a.npy").spacing == (1, 1, 1)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), Cancelled()], ids=repr)
def test_a_save_that_fails_midway_leaves_the_old_files_whole(tmp_path, suffix, fault):
    def fail(_fraction):
        raise fault

    save_volume(Volume(VOXELS, (1, 2, 3)), tmp_path / f"a{suffix}")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with (
        watching(Progress(fail)),
        pytest.raises(Cancelled if isinstance(fault, Cancelled) else SkiagraphError),
    ):
        save_volume(Volume(VOXELS[:2] + 1, (4, 5, 6)), tmp_path / f"a{suffix}")
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_uncompressed_volume_larger_than_memory_is_mapped(tmp_path, monkeypatch, suffix):
    save_volume(Volume(VOXELS.astype(np.float64), affine=AFFINE), tmp_path / f"a{suffix}")
    monkeypatch.setattr(limits, "memory_bytes", lambda: 500)
    if suffix.endswith((".gz", ".zarr")):  # one chunk
        with pytest.raises(SkiagraphError, match="500 bytes of memory"):
            load_volume(tmp_path / f"a{suffix}")
    else:
        save_volume(load_volume(tmp_path / f"a{suffix}"), tmp_path / "copy.npy")
        assert np.array_equal(np.load(tmp_path / "copy.npy"), VOXELS)


@pytest.mark.parametrize("suffix", [".mhd", ".nhdr", ".raw", ".npy"])
@pytest.mark.parametrize("name", ["50% dose", "a%03d", "LIST", "local", " a", "-", "a: b"])
def test_a_data_file_is_never_named_as_a_pattern_or_a_list_is(tmp_path, name, suffix):
    """What ITK 5 misreads: % outside a list, a start of LIST or LOCAL, and a leading space or dash."""
    if ":" in name and os.name == "nt":
        pytest.skip("Windows has no such names")
    save_volume(Volume(VOXELS, 2), tmp_path / f"{name}{suffix}")
    (header,) = [*tmp_path.glob("*.mhd"), *tmp_path.glob("*.nhdr")]
    named = re.search(r"(?:data file:|ElementDataFile =) (.*)", header.read_text(), re.S)[1].splitlines()
    assert named[0] == "LIST 3" or re.fullmatch(r"(?!list|local|[ -])[^%]+", named[0], re.I)
    assert (tmp_path / named[-1]).read_bytes().endswith(LITTLE)
    volume = load_volume(tmp_path / f"{name}{suffix}")
    assert (volume.data.tolist(), volume.spacing) == (VOXELS.tolist(), (2, 2, 2))


def test_a_sheared_nifti_file_names_the_format_that_itk_opens(tmp_path):
    with pytest.warns(SkiagraphWarning, match="ITK.*NRRD"):
        save_volume(Volume(VOXELS, affine=AFFINE), tmp_path / "a.nii")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_saved_volume_holds_nothing_of_the_patient_or_the_folder(tmp_path, suffix):
    folder = save_slices(tmp_path / "Zebra", ct_series(PatientName="Zebra", SeriesDescription="Zebra"))
    save_volume(load_volume(folder), folder / f"out{suffix}")
    for path in filter(Path.is_file, [*folder.glob("out*"), *folder.glob("out*/**/*")]):
        assert b"Zebra" not in (gzip.decompress if suffix.endswith("gz") else bytes)(path.read_bytes())


def test_an_unknown_suffix_lists_the_known_ones(tmp_path):
    with pytest.raises(SkiagraphError, match=r"\.nrrd.*\.npy"):
        save_volume(Volume(VOXELS), tmp_path / "a.docx")
