"""Segmentations whose structures have names, and may overlap."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skiagraph.core.progress import report
from skiagraph.files import limits
from skiagraph.volume.model import Segment
from skiagraph.volume.storage import stored
from skiagraph.volume.storage.stored import Options, Stored


def segmentation(
    name: str, layers: Sequence[np.ndarray], segments: Sequence[Segment], affine: np.ndarray, options: Options
) -> Stored:
    """All layers as one volume, or the one layer that `frame` picks."""
    if options.frame is not None or len(layers) == 1:
        layer = stored.chosen_frame(name, len(layers), replace(options, channel=None, time=None, found={}))
        kept = [replace(segment, layer=0) for segment in segments if segment.layer == layer]
        return Stored(layers[layer], affine, "raw", segments=kept)
    if len({segment.label for segment in segments}) < len(segments):
        layers, segments = _renumbered(name, layers, segments)
    merged = np.array(layers[0], order="C")
    for other in layers[1:]:
        np.copyto(merged, other, where=merged == 0)
    return Stored(merged, affine, "raw", segments=segments, layers=layers)


def _renumbered(
    name: str, layers: Sequence[np.ndarray], segments: Sequence[Segment]
) -> tuple[list[np.ndarray], list[Segment]]:
    """Slicer numbers each layer's segments from 1. These are numbered in the order of the file's list."""
    result = limits.allocate(name, (len(layers), *layers[0].shape), np.min_scalar_type(len(segments)))
    result[:] = 0
    for label, segment in enumerate(segments, 1):
        result[segment.layer][layers[segment.layer] == segment.label] = label
        report(label / len(segments))
    return list(result), [replace(segment, label=label) for label, segment in enumerate(segments, 1)]
