"""Channels, times, positions, previews and our own results are never slices."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from oracles.volumes import VOXELS, ct_series, ct_slice, nifti, save_slices
from skiagraph import SkiagraphError, SkiagraphWarning, Volume, load_volume, save_volume
from skiagraph.core.inputs import collecting_inputs
from skiagraph.core.pictures import write_png
from skiagraph.core.questions import SeriesQuestion
from skiagraph.jobs.opening import kind_of, open_file
from skiagraph.volume.migrations import reading_from_version_1
from skiagraph.volume.writing import SUFFIXES

pytestmark = pytest.mark.filterwarnings("error::skiagraph.SkiagraphWarning", "ignore:.*gives no spacing")

GREY = {"photometric": "minisblack"}


def pictures(folder, pattern, count=1):
    """Volume n is VOXELS + n, and i counts all files."""
    for n in range(count):
        for z, plane in enumerate(VOXELS):
            name = pattern.format(z=z, n=n, i=z * count + n, t=n // 2, c=n % 2, half=z / 2, word="ABCD"[n])
            Image.fromarray(plane + n).save(folder / name)
    return folder


def voxels_of(path, **options):
    return load_volume(path, **options).data.tolist()


@pytest.mark.parametrize(("axis", "held"), [("C", "4 channels"), ("T", "4 times")])
@pytest.mark.parametrize("kind", ["ome", "imagej"])
def test_a_tiff_without_z_is_frames_of_one_slice(tmp_path, kind, axis, held):
    tifffile.imwrite(
        path := tmp_path / "a.tif", VOXELS, metadata={"axes": axis + "YX"}, **{kind: True}, **GREY
    )
    with pytest.warns(SkiagraphWarning, match=f"{held}.*--frame.*--stack"):
        assert voxels_of(path) == VOXELS[:1].tolist()
    assert voxels_of(path, frame=3) == VOXELS[3:].tolist()
    reading_from_version_1(options := {})
    assert voxels_of(path, stack=True) == voxels_of(path, **options) == VOXELS.tolist()


@pytest.mark.parametrize("slices", [1, 4])
def test_positions_are_series_each_with_its_spacing(tmp_path, slices):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        for n in (1, 2):
            sizes = {f"PhysicalSize{axis}": 1000 * n for axis in "XYZ"}
            file.write(VOXELS[:slices] + n, metadata={"axes": "ZYX", "Name": f"Well {n}", **sizes}, **GREY)
    with pytest.raises(SeriesQuestion, match=r"1 is Well 2"):
        open_file(path)
    volume = load_volume(path, series=1)
    assert (volume.data.tolist(), volume.spacing) == ((VOXELS[:slices] + 2).tolist(), (2, 2, 2))


@pytest.mark.parametrize(
    ("pattern", "count", "held"),
    [
        ("s_z{z:02}_ch{n:02}.tif", 2, "2 channels"),
        ("C{n}-cell{z}.png", 3, "3 channels"),
        ("img_{i:04}_w{n}.png", 2, "2 channels"),
        ("embryo T{n} Z{z}.png", 2, "2 times"),
        ("e3_z{z}c{c}t{t}.tif", 4, "2 times of 2 channels"),
    ],
)
def test_numbered_channels_and_times_are_frames(tmp_path, pattern, count, held):
    pictures(tmp_path, pattern, count)
    with pytest.warns(SkiagraphWarning, match=held):
        assert voxels_of(tmp_path) == VOXELS.tolist()
    for frame in range(count):
        assert voxels_of(tmp_path, frame=frame) == (VOXELS + frame).tolist()
    assert len(voxels_of(tmp_path, stack=True)) == 4 * count


@pytest.mark.parametrize("pattern", ["pos{n}_z{z}.tif", "a_s{n}_z{z}.png", "{z}_{word}.png", "a_{n}_{z}.png"])
def test_positions_and_unexplained_runs_are_series(tmp_path, pattern):
    with pytest.raises(SeriesQuestion, match=r"2 series.*\(6 x 5 x 4\)"):
        load_volume(pictures(tmp_path, pattern, 2))
    assert voxels_of(tmp_path, series=1) == (VOXELS + 1).tolist()


@pytest.mark.parametrize(
    "pattern",
    [
        "s{z}.png",
        "ct{z}.png",
        "mip_{z}.png",
        "t1_{z}.png",
        "z{z}_t{i}5.png",
        "at {half:.1f} mm.png",
        "{z}_c1_v2.png",
    ],
)
def test_plain_slices_stay_slices(tmp_path, pattern):
    assert voxels_of(pictures(tmp_path, pattern)) == VOXELS.tolist()


def test_pictures_without_numbers_are_slices_only_if_the_user_says_so(tmp_path):
    for name, plane in zip(("DAPI.png", "GFP.png"), VOXELS, strict=False):
        Image.fromarray(plane).save(tmp_path / name)
    with pytest.raises(SkiagraphError, match="--stack"):
        load_volume(tmp_path)
    assert voxels_of(tmp_path, stack=True) == voxels_of(list(tmp_path.iterdir())) == VOXELS[:2].tolist()


def test_an_ome_set_with_a_file_for_each_plane_is_placed_by_its_metadata(tmp_path):
    planes = [(z, c, f"{2 * z + c}.ome.tif") for z in range(4) for c in range(2)]
    listed = "".join(
        f'<TiffData FirstZ="{z}" FirstC="{c}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{name}">{name}</UUID></TiffData>'
        for z, c, name in planes
    )
    xml = (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image><Pixels '
        'DimensionOrder="XYCZT" SizeX="6" SizeY="5" SizeZ="4" SizeC="2" SizeT="1" Type="uint16" '
        f'PhysicalSizeX="500" PhysicalSizeZ="2000">{listed}</Pixels></Image></OME>'
    )
    for z, c, name in planes:
        tifffile.imwrite(tmp_path / name, VOXELS[z] + c, description=xml, metadata=None)
    volume = load_volume(tmp_path, frame=1)
    assert (volume.data.tolist(), volume.spacing) == ((VOXELS + 1).tolist(), (2, 0.5, 0.5))


def test_a_picture_of_ours_does_not_make_a_folder_of_tiles_a_volume(tmp_path):
    place = [(33550, "d", 3, (1, 1, 0)), (33922, "d", 6, (0, 0, 0, 4e5, 5e6, 0))]
    tifffile.imwrite(tmp_path / "tile.tif", VOXELS[0], extratags=place)
    write_png(tmp_path / "a.png", VOXELS[0])
    assert kind_of([tmp_path], None, {}).key == "terrain"


def test_previews_are_not_slices(tmp_path):
    pictures(pictures(tmp_path, "a{z}.tif"), "a{z}_thumb.tif")
    (tmp_path / "Thumbnails").mkdir()
    pictures(tmp_path / "Thumbnails", "a{z}.tif")
    assert voxels_of(tmp_path) == VOXELS.tolist()
    Image.fromarray(VOXELS[0]).save(tmp_path / "a_side.tif")
    with pytest.warns(SkiagraphWarning, match=r"left out: a_side\.tif"):
        assert voxels_of(tmp_path) == VOXELS.tolist()


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_skyscan_log_gives_the_spacing(tmp_path, step, encoding):
    for z, plane in enumerate(VOXELS):
        tifffile.imwrite(tmp_path / f"bone_rec{100 + step * z:08}.tif", plane)
    tifffile.imwrite(tmp_path / "bone_rec_spr.tif", VOXELS[0])
    text = "[Acquisition]\r\nImage Pixel Size (um)=4.5\r\n[Reconstruction]\r\nPixel Size (um)=9,0\r\n"
    (tmp_path / "bone_rec.log").write_bytes(text.encode(encoding))
    with collecting_inputs() as inputs:
        volume = load_volume(tmp_path)
    assert volume.data.tolist() == VOXELS.tolist()
    assert volume.spacing == pytest.approx((0.009 * step, 0.009, 0.009))
    assert set(tmp_path.iterdir()) <= inputs  # the preview is no slice, but is one of the originals


@pytest.mark.parametrize("suffix", [suffix for suffix in SUFFIXES if not suffix.endswith(".zarr")])
@pytest.mark.parametrize("scan", ["slices", "stack", "nifti", "raw"])
def test_a_volume_of_ours_in_the_folder_is_left_out(tmp_path, scan, suffix):
    {
        "slices": lambda: pictures(tmp_path, "s{z}.tif"),
        "stack": lambda: tifffile.imwrite(tmp_path / "s.tif", VOXELS, **GREY),
        "nifti": lambda: nifti().to_filename(tmp_path / "s.nii"),
        "raw": lambda: VOXELS.tofile(tmp_path / "s_6x5x4_uint16.raw"),
    }[scan]()
    save_volume(Volume(VOXELS[:1] + 1, 2), tmp_path / f"s4{suffix}")
    (tmp_path / "s5.zarr/0").mkdir(parents=True)  # a store's files are never slices
    for name in (".zgroup", "0/1.tif", "0/2.tif"):
        (tmp_path / "s5.zarr" / name).write_text("{}")
    with pytest.warns(SkiagraphWarning, match="own output.*s4"):
        assert open_file(tmp_path).data.data.tolist() == VOXELS.tolist()


@pytest.mark.parametrize("scan", ["pictures", "dicom"])
def test_radiographs_of_ours_among_slices_are_left_out(tmp_path, scan):
    pictures(tmp_path, "s{z}.png") if scan == "pictures" else save_slices(tmp_path, ct_series())
    write_png(tmp_path / "s4.png", VOXELS[0])
    ours = ct_slice(VOXELS, 0, Manufacturer="Skiagraph", SeriesInstanceUID="1.2.9")
    ours.save_as(tmp_path / "s5.dcm", enforce_file_format=True)
    with pytest.warns(SkiagraphWarning, match="own output"):
        assert voxels_of(tmp_path) == VOXELS.tolist()


@pytest.mark.parametrize("name", ["img_{t:09}_GFP_{z:03}.tif", "r01c01f01p{z:02}-ch1sk{t}fk1fl1.tiff"])
def test_a_microscopes_names_tell_slices_from_more_numerous_times(tmp_path, name):
    for t in range(6):
        for z in range(3):
            tifffile.imwrite(tmp_path / name.format(t=t, z=z), np.full((4, 4), 10 * t + z, np.uint8))
    assert load_volume(tmp_path, frame=4, spacing=1).data[:, 0, 0].tolist() == [40, 41, 42]


@pytest.mark.parametrize("name", ["exp_w1GFP_s{}.TIF", "A01_s{}_w1.tif"])
def test_stage_positions_are_series(tmp_path, name):
    for site in range(1, 5):
        tifffile.imwrite(tmp_path / name.format(site), VOXELS[0])
    with pytest.raises(SeriesQuestion, match="4 series"):
        load_volume(tmp_path)
