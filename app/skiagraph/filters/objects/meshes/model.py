"""Closed surfaces of triangles."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skiagraph.core.files import PathLike, output_suffix, replacing
from skiagraph.filters.objects.meshes import formats

MESH_SUFFIXES = (".stl", ".ply", ".glb", ".gltf")


@dataclass(frozen=True, eq=False, repr=False)
class Mesh:
    """The surfaces of a mask, or of each label. Triangles share vertices, but labels do not."""

    vertices: np.ndarray
    """float64 (n, 3), in LPS millimetres."""
    faces: np.ndarray
    """int32 (m, 3): each triangle's vertices, anticlockwise from outside."""
    labels: np.ndarray
    """uint32 (n,): the label of each vertex, which is 1 for a mask."""

    def save(self, path: PathLike, names: Mapping[int, str] | None = None) -> None:
        """Write STL or PLY in LPS millimetres, or glTF (.glb, .gltf) in metres with the head up.

        `names` gives labels their names in glTF.
        """
        path = Path(path)
        suffix = output_suffix(path, MESH_SUFFIXES)
        with replacing(path) as scratch, scratch.open("wb") as file:
            if suffix == ".stl":
                formats.write_stl(file, self.vertices, self.faces, path.name)
            elif suffix == ".ply":
                formats.write_ply(file, self.vertices, self.faces, self.labels)
            else:
                formats.write_gltf(
                    file, self.vertices, self.faces, self.labels, names or {}, suffix == ".glb"
                )

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices):,} vertices, {len(self.faces):,} triangles)"
