"""What the window shows while X-rays are open: each with the CT's radiograph over it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.render import MAIN, Frame, Picture, Renderer, Request
from skiagraph.core.timing import Limit, timed
from skiagraph.drr.attenuation import OF_DENSITIES
from skiagraph.drr.facts import PANES, Compared
from skiagraph.drr.imaging.stages import Developed
from skiagraph.drr.params import DrrParams
from skiagraph.drr.registration.aligning import align, scores_at
from skiagraph.drr.registration.comparing import compared, resized
from skiagraph.drr.registration.fit import Fit
from skiagraph.drr.registration.targets import evened
from skiagraph.drr.registration.xrays import Xray
from skiagraph.drr.renderer import DrrRenderer, coarsened
from skiagraph.xray.geometry import Geometry

_PIXELS, _DRAFT_PIXELS = 768**2, 400**2


class ComparingRenderer(Renderer[DrrParams]):
    """With `compare` off, it shows what `plain` does."""

    def __init__(self, plain: DrrRenderer, xrays: list[Xray | None]) -> None:
        self.plain, self._xrays = plain, {pane: xray for pane, xray in zip(PANES, xrays, strict=True) if xray}
        self.backend = plain.backend  # type: ignore[misc]
        self._shown = {pane: _for_display(xray) for pane, xray in self._xrays.items()}
        self._pixels: dict[str, np.ndarray] = {}
        self._uploaded: dict[str, Any] = {}
        for xray in (one for one in self._xrays.values() if len(one.frames) > 1):
            note(f"{xray.name} has {len(xray.frames)} frames. This is the first; the command aligns all.")

    def _job(self, params: DrrParams) -> tuple:
        """What `align` takes."""
        given = dict(zip(PANES, (params.geometry, params.second_geometry), strict=True))
        geometries = [
            given[pane] or xray.geometry(self.plain.gantry.centre) for pane, xray in self._xrays.items()
        ]
        regions = [
            _region(params, PANES.index(pane), xray.pixels.shape) for pane, xray in self._xrays.items()
        ]
        start = np.array(params.transform or np.eye(4))
        return self.plain, _of_densities(params), [*self._xrays.values()], geometries, regions, start

    def align(self, params: DrrParams) -> Fit:
        """Its history begins at the start, and has the scores that the window shows."""
        job = self._job(params)
        fit = align(*job)
        steps = [transform for transform, _ in fit.history]
        return replace(fit, history=[*zip([job[-1], *steps], scores_at(*job, *steps), strict=True)])

    def _geometry(self, params: DrrParams, pane: str) -> Geometry:
        """Until it has one, an X-ray is shown with a frontal or a lateral view."""
        xray = self._xrays[pane]
        with suppress(ParameterError):
            return (params.geometry if pane == MAIN else params.second_geometry) or xray.geometry(
                self.plain.gantry.centre
            )
        return self.plain.gantry.place(
            DrrParams.create(angle=90 * (pane != MAIN), size=xray.pixels.shape[::-1])
        )

    def update(self, request: Request[DrrParams]) -> Frame:
        params, self._pixels = request.params, {}
        if params.compare == "off":
            return self.plain.update(request)
        geometries, pictures, frames = {pane: self._geometry(params, pane) for pane in self._xrays}, {}, []
        for pane, geometry in geometries.items():
            small = coarsened(geometry, _DRAFT_PIXELS if request.draft else _PIXELS)
            view = _of_densities(params).model_copy(update={"geometry": small, "transform": params.transform})
            frames.append(self.plain.update(Request(view, {}, request.draft)))
            drawn = frames[-1].pictures[MAIN]
            pair = self._shown[pane], self.plain.read(MAIN, drawn)
            with timed("compare"):
                rgba = self._pixels[pane] = compared(
                    params.compare, *(resized(one, small.rows, small.columns) for one in pair)
                )
            if self.backend == "cuda":  # four bytes are copied as well as a float
                self._uploaded[pane] = self.plain.stages.uploaded(pane, rgba.view(np.float32)[None, ..., 0])
                self.plain.stages.get_ready_to_frame()  # type: ignore[attr-defined]
            pictures[pane] = Picture(small.rows, small.columns, "rgba", drawn.extent)
        score: float | None
        try:
            (score,) = scores_at(*self._job(params))
        except ParameterError as error:
            score = None
            note(str(error))
        moved = {
            pane: self.plain.gantry.place(view.model_copy(update={"geometry": one}))
            for pane, one in geometries.items()
        }
        facts = replace(frames[0].facts, geometry=next(iter(moved.values())), compared=Compared(moved, score))
        status = " · ".join(
            f"{xray.name}, {xray.pixels.shape[1]} × {xray.pixels.shape[0]}" for xray in self._xrays.values()
        )
        return Frame(
            {pane: one for pane, one in pictures.items() if pane in request.viewports},
            status=status,
            facts=facts,
        )

    def draw(self, pane: str, target: Any) -> None:
        if pane not in self._pixels:
            self.plain.draw(pane, target)
        elif self.backend == "cuda":
            self.plain.stages.frame(Developed(self._uploaded[pane], (0, 0)), target)
        else:
            target[...] = self._pixels[pane]

    def read(self, pane: str, picture: Picture, into: np.ndarray | None = None) -> np.ndarray:
        if pane not in self._pixels:
            return self.plain.read(pane, picture, into)
        if into is not None:
            into[...] = self._pixels[pane]
        return self._pixels[pane]

    def result(self, params: DrrParams) -> np.ndarray:
        return self.plain.result(params)

    def limit(self) -> Limit | None:
        return self.plain.limit()

    def close(self) -> None:
        self.plain.close()


def _of_densities(params: DrrParams) -> DrrParams:
    return DrrParams().model_copy(update={name: getattr(params, name) for name in (*OF_DENSITIES, "isolate")})


def _for_display(xray: Xray) -> np.ndarray:
    rows, columns = (
        max(round(side * min((_PIXELS / xray.pixels.size) ** 0.5, 1)), 1) for side in xray.pixels.shape
    )
    small = resized(np.nan_to_num(xray.pixels, posinf=0, neginf=0), rows, columns)
    return evened(small, np.ones(small.shape, bool), xray.name) if np.ptp(small) else np.zeros_like(small)


def _region(params: DrrParams, view: int, shape: tuple[int, ...]) -> np.ndarray | None:
    if not (outlines := [corners for own, corners in params.left_out if own == view]):
        return None
    region = Image.new("1", (shape[1], shape[0]), 1)
    for corners in outlines:
        ImageDraw.Draw(region).polygon([(x * shape[1], y * shape[0]) for x, y in corners], 0)
    return np.asarray(region)
