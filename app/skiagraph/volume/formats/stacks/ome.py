"""What the XML of an OME-TIFF says of its images."""

from typing import Any

import numpy as np
from defusedxml import ElementTree

from skiagraph.core.errors import note
from skiagraph.files.numbers import in_header
from skiagraph.volume.formats.stacks.naming import Place
from skiagraph.volume.storage import headers, stored


def images(tiff: Any) -> list[Any]:
    return ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image") if tiff.is_ome else []


def channel_names(image: Any) -> list[str]:
    return [channel.get("Name", "") for channel in image.findall("{*}Pixels/{*}Channel")]


def description(image: Any) -> str:
    return image.findtext("{*}Description", "")


def affine(image: Any, name: str, slices: int) -> np.ndarray | None:
    pixels = image.find("{*}Pixels")
    said = {} if pixels is None else pixels.attrib
    if "PhysicalSizeX" not in said:
        return None
    if "PhysicalSizeZ" not in said and slices > 1:
        note(f"{name} does not say how far apart its slices are. They are taken as one pixel apart.")
    keys = [key if (key := f"PhysicalSize{axis}") in said else "PhysicalSizeX" for axis in "XYZ"]
    placed = stored.place(
        [headers.number(said[key]) * stored.millimetres(said.get(f"{key}Unit", "µm"), name) for key in keys]
    )
    return stored.with_axes(placed, in_header(description(image).partition("; affine ")[2], 12))


def files(found: list[Any]) -> dict[str, tuple[Place, Any]]:
    """Of a set with one file a plane: by file name, in order, the plane's place and its image."""
    planes = {}
    for number, image in enumerate(found):
        series, channels = (
            f"{number + 1} {image.get('Name', '')}".strip(),
            dict(enumerate(channel_names(image))),
        )
        listed = (
            ([int(data.get(f"First{axis}", 0)) for axis in "TCZ"], file.get("FileName", ""))
            for data in image.findall("{*}Pixels/{*}TiffData")
            for file in data.findall("{*}UUID")
        )
        for (time, channel, _), file_name in sorted(listed):
            planes[file_name] = (
                Place(series, f"t{time}", f"c{channel} {channels.get(channel, '')}".strip()),
                image,
            )
    return planes
