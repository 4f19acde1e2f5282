"""Flames as files, now or through the render queue. The window and scripts share this."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import PathLike, check_replaceable, output_suffix
from skiagraph.core.paths import as_path
from skiagraph.core.progress import share
from skiagraph.core.render import Backend, BackendChoice
from skiagraph.device import choose_backend
from skiagraph.flame.formats import PICTURE_SUFFIXES
from skiagraph.flame.formats.library import find_palette
from skiagraph.flame.model import Flame, as_flames
from skiagraph.flame.output import Output
from skiagraph.flame.palette import Palette
from skiagraph.flame.rendering.undrawn import refuse_incomplete
from skiagraph.jobs.batches import manifest
from skiagraph.jobs.batches.queueing import RenderQueue, refuse_existing
from skiagraph.jobs.exporter import Exporter, View, exporting
from skiagraph.jobs.job import Job
from skiagraph.jobs.movies import frame_path, write_movie
from skiagraph.jobs.paper import page
from skiagraph.jobs.projects import Source
from skiagraph.workspaces.flame.exporter import MOVIE_SUFFIXES, FlameSettings


class Order:
    """The files that some flames become. Several pictures are numbered: `sheep-0007.png`."""

    def __init__(self, flames: Sequence[Flame], path: Path, output: Output) -> None:
        self._flames = [*flames]
        suffix = output_suffix(path, (*PICTURE_SUFFIXES, *MOVIE_SUFFIXES))
        output.check(suffix)
        if not output.partial:
            refuse_incomplete(flames)
        whole = FlameSettings(**dict(output), indices=tuple(range(len(flames))))
        if output.is_animated:
            parts = [*whole.frames(flames).values()]
        elif suffix in MOVIE_SUFFIXES:
            raise ParameterError("A movie needs several frames: give loop, transition or animate.")
        elif output.time is not None:
            parts = [whole]
        else:
            parts = [whole.replace(indices=[index]) for index in whole.indices]
        source = Source(path.name)
        if suffix in MOVIE_SUFFIXES:
            self.outputs = [manifest.Output(path, [Job("flame", source, part, View()) for part in parts], {})]
        else:
            numbered = output.is_animated or len(parts) > 1
            paths = [frame_path(path, n, len(parts)) if numbered else path for n in range(len(parts))]
            jobs = [Job("flame", source, part, None, own) for part, own in zip(parts, paths, strict=True)]
            self.outputs = [manifest.Output(own, [job], {}) for job, own in zip(jobs, paths, strict=True)]
        self.paths = [one.path for one in self.outputs]

    def enqueue(self, *, replace: bool) -> str:
        return RenderQueue().add(self.outputs, lambda _: self._flames, replace=replace)

    def write(self, backend: Backend) -> None:
        """A picture that cannot be rendered does not stop the rest."""
        for path in self.paths:
            check_replaceable(path)
        failures = []
        with exporting("flame", self._flames, self.outputs[0].jobs[0].params, backend) as exporter:
            for number, one in enumerate(self.outputs):
                first = one.jobs[0]
                try:
                    with share(number / len(self.outputs), (number + 1) / len(self.outputs)):
                        if first.output:
                            exporter.render(first.params, one.path).write()
                        else:
                            write_movie(
                                one.path, _film(exporter, one.jobs), exporter.frame_rate(first.params)
                            )
                except ParameterError as error:
                    if len(self.outputs) == 1:
                        raise
                    failures.append(f"{one.path.name}: {error}")
        if failures:
            raise ParameterError(f"{len(failures)} of {len(self.outputs)} were not written; {failures[0]}")


def _film(exporter: Exporter, jobs: Sequence[Job]) -> Iterator[np.ndarray]:
    for number, job in enumerate(jobs):
        with share(number / len(jobs), (number + 1) / len(jobs)):
            picture = exporter.picture(job.params, View())
        yield picture


def export_flames(
    flames: Flame | Iterable[Flame],
    path: PathLike,
    *,
    palette: Palette | PathLike | None = None,
    queue: bool = False,
    replace: bool = False,
    backend: BackendChoice = "auto",
    **options: Any,
) -> list[Path]:
    """Render flames to files, as `skiagraph flame` does, and return the files' paths.

    The suffix picks the format: .png, .jpg, .exr, .ppm, .npy, or .mp4 or .gif for an animation. Several
    flames, or an animation's frames, are numbered. The options are the command's, such as `size` (in pixels,
    or a paper: "A3"), `dpi`, `quality`, `palette`, `animate`, `loop` and `fps`. Files that exist are refused
    unless `replace`. With `queue` the job is only added to the `RenderQueue`, with a copy of the flames.
    """
    output = Output.create(**options | page(options.get("size"), options.get("dpi")))
    flames = as_flames(flames, "export_flames")
    if palette is not None:
        colours = palette if isinstance(palette, Palette) else find_palette(palette)
        flames = [flame.replace(palette=colours) for flame in flames]
    order = Order(flames, as_path(path), output)
    if queue:
        order.enqueue(replace=replace)
    else:
        refuse_existing([] if replace else order.paths)
        order.write(choose_backend(backend))
    return order.paths
