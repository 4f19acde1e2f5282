"""Writing binary STL, binary PLY and glTF 2."""

import base64
import json
import struct
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.pictures import SOFTWARE
from skiagraph.core.progress import report
from skiagraph.filters.objects.colours import label_colours

# 3D Slicer looks for SPACE= in an STL's header and a PLY's comments.
_HEADER = f"{SOFTWARE} output in millimetres. SPACE=LPS"
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_PLY_FACE = np.dtype([("count", "u1"), ("corners", "<i4", 3), ("label", "<u4"), ("colour", "u1", 3)])
_PIECE = 1 << 16

MOST_NODES = 4096
"""Viewers draw each node by itself, so more objects than this share one."""
_LPS_TO_GLTF = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]) / 1000  # left, up and front, in metres
_SRGB = np.arange(256) / 255
_LINEAR = np.rint(255 * np.where(_SRGB > 0.04045, ((_SRGB + 0.055) / 1.055) ** 2.4, _SRGB / 12.92))


def _pieces(count: int) -> Iterator[slice]:
    for start in range(0, count, _PIECE):
        report(start / count)
        yield slice(start, start + _PIECE)


def write_stl(file: BinaryIO, vertices: np.ndarray, faces: np.ndarray, name: str) -> None:
    file.write(_HEADER.encode().ljust(80) + struct.pack("<I", len(faces)))
    collapsed = 0
    for piece in _pieces(len(faces)):
        corners = vertices[faces[piece]]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        rows = np.zeros(len(corners), _STL_FACE)
        rows["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        rows["corners"] = rounded = corners.astype(np.float32)
        collapsed += (rounded == np.roll(rounded, 1, 1)).all(2).any(1).sum()
        file.write(rows.data)
    if collapsed:
        note(
            f"{collapsed:,} triangles of {name} have collapsed, since STL's 7 digits are too few for such "
            "small voxels so far from the origin. PLY and glTF keep them."
        )


def write_ply(file: BinaryIO, vertices: np.ndarray, faces: np.ndarray, labels: np.ndarray) -> None:
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment {_HEADER}",
        f"element vertex {len(vertices)}",
        *(f"property double {axis}" for axis in "xyz"),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "property uint label",
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        "end_header\n",
    ]
    file.write("\n".join(header).encode())
    file.write(np.ascontiguousarray(vertices, "<f8").data)
    for piece in _pieces(len(faces)):
        rows = np.empty(len(faces[piece]), _PLY_FACE)
        rows["count"], rows["corners"], rows["label"] = 3, faces[piece], labels[faces[piece, 0]]
        rows["colour"] = label_colours(rows["label"])
        file.write(rows.data)


def _objects(faces: np.ndarray, labels: np.ndarray) -> Iterator[tuple[int | None, np.ndarray, np.ndarray]]:
    """Each label with its vertices' numbers and its own faces, or all as one if they are too many."""
    found = np.unique(labels)
    if len(found) == 1 or len(found) > MOST_NODES:
        yield int(found[0]) if len(found) == 1 else None, np.arange(len(labels), dtype=np.int32), faces
        return
    ranks = np.searchsorted(found, labels).astype(np.uint16)  # which NumPy sorts in linear time
    own_vertices, own_faces = (
        np.split(np.argsort(of, kind="stable"), np.bincount(of).cumsum())
        for of in (ranks, ranks[faces[:, 0]])
    )
    renumbered = np.empty(len(labels), np.int32)
    for label, chosen, triangles in zip(found, own_vertices, own_faces, strict=False):
        renumbered[chosen] = np.arange(len(chosen))
        yield int(label), chosen, renumbered[faces[triangles]]


def write_gltf(
    file: BinaryIO,
    vertices: np.ndarray,
    faces: np.ndarray,
    labels: np.ndarray,
    names: Mapping[int, str],
    binary: bool,
) -> None:
    arrays: list[np.ndarray] = []
    lists: dict[str, list[Any]] = {key: [] for key in ("nodes", "meshes", "accessors", "bufferViews")}
    size = 0

    def add(array: np.ndarray, kind: str, component: int, **more: Any) -> int:
        nonlocal size
        target = 34963 if kind == "SCALAR" else 34962  # OpenGL's numbers for indices and for attributes
        view = {"buffer": 0, "byteOffset": size, "byteLength": array.nbytes, "target": target}
        accessor = {"bufferView": len(arrays), "type": kind, "componentType": component, "count": len(array)}
        lists["bufferViews"].append(view)
        lists["accessors"].append(accessor | more)
        arrays.append(array)
        size += array.nbytes
        return len(arrays) - 1

    for number, (label, chosen, triangles) in enumerate(_objects(faces, labels)):
        # Positions are float32, so each node has an origin of its own.
        origin = vertices[chosen[0]]
        points, colours = np.empty((len(chosen), 3), "<f4"), np.full((len(chosen), 4), 255, np.uint8)
        for piece in _pieces(len(chosen)):
            points[piece] = (vertices[chosen[piece]] - origin) @ _LPS_TO_GLTF.T
            colours[piece, :3] = _LINEAR[label_colours(label or labels[piece])]
        attributes = {
            "POSITION": add(points, "VEC3", 5126, min=points.min(0).tolist(), max=points.max(0).tolist()),
            "COLOR_0": add(colours, "VEC4", 5121, normalized=True),
        }
        indices = add(triangles.astype("<i4", copy=False).ravel(), "SCALAR", 5125)
        name = "labels" if label is None else names.get(label, f"label {label}")
        primitive = {"attributes": attributes, "indices": indices, "material": 0}
        lists["meshes"].append({"name": name, "primitives": [primitive]})
        lists["nodes"].append({"name": name, "mesh": number, "translation": (_LPS_TO_GLTF @ origin).tolist()})

    tree: dict[str, Any] = {"asset": {"version": "2.0", "generator": SOFTWARE}, "scene": 0, "scenes": [{}]}
    if arrays:  # glTF allows no empty list
        tree["scenes"][0]["nodes"] = list(range(len(lists["nodes"])))
        tree["materials"] = [{"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0.6}}]
        tree |= lists | {"buffers": [{"byteLength": size}]}
        if not binary:
            encoded = base64.b64encode(b"".join(array.data for array in arrays)).decode()
            tree["buffers"][0]["uri"] = f"data:application/octet-stream;base64,{encoded}"
    text = json.dumps(tree, separators=(",", ":")).encode()
    if not binary:
        file.write(text)
        return
    text += b" " * (-len(text) % 4)
    chunk = struct.pack("<I4s", size, b"BIN") if arrays else b""
    file.write(struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(chunk) + size, len(text), b"JSON"))
    file.writelines([text, chunk, *(array.data for array in arrays)])
