"""Small scans in each format, written without the product's code."""

import numpy as np
import tifffile

CONE = {"source_to_axis": 100, "source_to_detector": 250, "pixel_pitch": 0.5}
# x, y, radius and density, in halves of the detector's width
DISCS = [(0.0, 0.0, 0.5, 1.0), (0.3, 0.1, 0.12, 6.0), (-0.1, -0.33, 0.08, 9.0)]


def counts(views=12, rows=6, columns=8):
    return np.random.default_rng(1).integers(1000, 40000, (views, rows, columns)).astype(np.uint16)


def line_integrals(angles, discs=DISCS, centre=0.0, columns=96):
    """Of upright cylinders in a parallel beam: chords."""
    turn, across = np.radians(angles)[:, None], np.linspace(-1, 1, columns) - centre
    chords = sum(
        2 * density * np.sqrt(np.maximum(radius**2 - (across - x * np.cos(turn) - y * np.sin(turn)) ** 2, 0))
        for x, y, radius, density in discs
    )
    return np.repeat(chords[:, None], 8, axis=1).astype(np.float32)


def write_folder(folder, pictures, name="view_{}.tif", numbers=None):
    for number, picture in zip(range(len(pictures)) if numbers is None else numbers, pictures, strict=True):
        path = folder / name.format(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, picture) if path.suffix == ".npy" else tifffile.imwrite(path, picture)
    return folder


def write_dxchange(path, pictures, attributes=None, **beside):
    import h5py

    with h5py.File(path, "w") as file:
        for name, values in {"data": pictures, **beside}.items():
            file.create_dataset(f"exchange/{name}", data=values).attrs.update(
                (attributes or {}).get(name, {})
            )
    return path


def _ini(path, sections, changes):
    lines = []
    for section, fields in sections.items():
        lines += [f"[{section}]", *(f"{name}={value}" for name, value in (fields | changes).items())]
        changes = {}
    path.write_text("\n".join(lines) + "\n", newline="\r\n")
    return path


def write_nikon(folder, pictures, **changes):
    views, rows, columns = pictures.shape
    write_folder(folder / changes.get("InputFolderName", ""), pictures, "part_{:04}.tif", range(1, views + 1))
    fields = {
        "Name": "part",
        "InputSeparator": "_",
        "InputFolderName": "",
        "SrcToObject": 100.5,
        "SrcToDetector": 250.0,
        "DetectorPixelsX": columns,
        "DetectorPixelsY": rows,
        "DetectorPixelSizeX": 0.2,
        "DetectorPixelSizeY": 0.25,
        "DetectorOffsetY": 0,
        "WhiteLevel": 60000.0,
        "Projections": views,
        "InitialAngle": 5.0,
        "AngularStep": 360 / views,
        "Units": "mm",
    }
    return _ini(folder / "part.xtekct", {"XTekCT": fields, "Xrays": {"XraykV": 160}}, changes)


def write_skyscan(folder, pictures, changes=None):
    views, rows, columns = pictures.shape
    write_folder(folder, pictures, "seed_{:08}.tif")
    tifffile.imwrite(folder / "seed_arc.tif", pictures[0, :2])
    fields = {
        "Filename Prefix": "seed_", "Number Of Files": f"  {views}", "Number Of Rows": f" {rows}",
        "Number Of Columns": columns, "Optical Axis (line)": "  2", "Camera to Source (mm)": 250.0,
        "Object to Source (mm)": 100.0, "Image Pixel Size (um)": "   8.00", "Rotation Step (deg)": "30.000",
        "Rotation Direction": "CC", "Scanning Trajectory": "ROUND",
    }  # fmt: skip
    others = {"System": {"Camera Pixel Size (um)": 9.0}, "Reconstruction": {"Pixel Size (um)": 16.0}}
    return _ini(folder / "seed_.log", {"Acquisition": fields, **others}, changes or {})


def rtk_matrix(view):
    """As RTK's documentation builds it."""
    from scipy.spatial.transform import Rotation

    def shift(size, *by):
        matrix = np.eye(size)
        matrix[: len(by), -1] = by
        return matrix

    sx, sy, px, py = (
        view.get(f"{part}Offset{axis}", 0) for part in ("Source", "Projection") for axis in "XY"
    )
    angles = [-view.get(f"{name}Angle", 0) for name in ("InPlane", "OutOfPlane", "Gantry")]
    turned = np.eye(4)
    turned[:3, :3] = Rotation.from_euler("ZXY", angles, degrees=True).as_matrix()
    sid, sdd = view["SourceToIsocenterDistance"], view["SourceToDetectorDistance"]
    cone = [[-sdd, 0, 0, 0], [0, -sdd, 0, 0], [0, 0, 1, -sid]]
    return shift(3, sx - px, sy - py) @ (cone if sdd else np.eye(4)[[0, 1, 3]]) @ shift(4, -sx, -sy) @ turned


def write_mha(path, pictures, spacing=(0.5, 0.25), origin=(-1.0, -2.0), axes="1 0 0 0 1 0 0 0 1"):
    kind = {"float32": "MET_FLOAT", "uint16": "MET_USHORT"}[pictures.dtype.name]
    header = (
        f"NDims = 3\nDimSize = {' '.join(map(str, pictures.shape[::-1]))}\nTransformMatrix = {axes}\n"
        f"ElementSpacing = {spacing[0]} {spacing[1]} 1\nOffset = {origin[0]} {origin[1]} 0\n"
        f"ElementType = {kind}\nElementDataFile = LOCAL\n"
    )
    path.write_bytes(header.encode() + pictures.tobytes())
    return path


def write_rtk(folder, pictures, shared=None, each=None, **placing):
    shared = {"SourceToIsocenterDistance": 100, "SourceToDetectorDistance": 250, **(shared or {})}
    each = each or [{"GantryAngle": 360 * view / len(pictures)} for view in range(len(pictures))]

    def elements(fields):
        return "".join(f"  <{name}>{value}</{name}>\n" for name, value in fields.items())

    body = elements(shared)
    for view in each:
        matrix = "\n".join(" ".join(f"{number:.15g}" for number in row) for row in rtk_matrix(shared | view))
        body += f"<Projection>\n{elements(view | {'Matrix': matrix})}</Projection>\n"
    write_mha(folder / "projections.mha", pictures, **placing)
    (path := folder / "geometry.xml").write_text(
        '<?xml version="1.0"?>\n<!DOCTYPE RTKGEOMETRY>\n'
        f'<RTKThreeDCircularGeometry version="3">\n{body}</RTKThreeDCircularGeometry>\n'
    )
    return path
