"""One picture's place on the canvas: its rectangle, and how it is panned and zoomed."""

from PyQt6.QtCore import QPointF, QRectF

from skiagraph.core.display import Display
from skiagraph.core.render import Box, Picture, Viewport
from skiagraph.view.texture import PictureTexture

_ZOOM_LIMITS = (0.1, 2000.0)


class Pane:
    """Screen positions are in the canvas's logical pixels; scene positions in the picture's own units."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.rect = QRectF(0, 0, 1, 1)
        self.picture: Picture | None = None
        self.texture: PictureTexture | None = None
        self.display = Display(0, 1)
        self.fit()

    def fit(self) -> None:
        # Both are relative to the whole scene, so that they outlast a change of its size.
        self.zoom = 1.0
        self.centre = (0.5, 0.5)

    @property
    def fitted(self) -> bool:
        return (self.zoom, self.centre) == (1.0, (0.5, 0.5))

    @property
    def extent(self) -> tuple[float, float]:
        return self.picture.extent if self.picture else (1.0, 1.0)

    @property
    def scale(self) -> float:
        """Screen pixels per scene unit."""
        return self.zoom * min(self.rect.width() / self.extent[0], self.rect.height() / self.extent[1])

    @property
    def visible(self) -> Box:
        """The part of the scene's plane that the pane shows. It may reach beyond the scene."""
        width, height = self.rect.width() / self.scale, self.rect.height() / self.scale
        x, y = self.centre[0] * self.extent[0], self.centre[1] * self.extent[1]
        return Box(x - width / 2, y - height / 2, width, height)

    @property
    def covered(self) -> Box:
        """The part of the scene that the picture's pixels cover."""
        return (self.picture and self.picture.region) or Box(0, 0, *self.extent)

    def to_scene(self, position: QPointF) -> tuple[float, float]:
        offset, visible = (position - self.rect.topLeft()) / self.scale, self.visible
        return visible.left + offset.x(), visible.top + offset.y()

    def to_screen(self, x: float, y: float) -> QPointF:
        visible = self.visible
        return self.rect.topLeft() + QPointF(x - visible.left, y - visible.top) * self.scale

    def on_screen(self, box: Box) -> QRectF:
        return QRectF(
            self.to_screen(box.left, box.top), self.to_screen(box.left + box.width, box.top + box.height)
        )

    def pixel_at(self, x: float, y: float) -> tuple[int, int] | None:
        """The picture's (row, column) at a scene position, if it has one there."""
        across, down = (
            (x - self.covered.left) / self.covered.width,
            (y - self.covered.top) / self.covered.height,
        )
        if self.picture is None or not (0 <= across < 1 and 0 <= down < 1):
            return None
        return int(down * self.picture.rows), int(across * self.picture.columns)

    def pan(self, shift: QPointF) -> None:
        """Move the picture on screen, but never out of sight."""
        x = self.centre[0] - shift.x() / self.scale / self.extent[0]
        y = self.centre[1] - shift.y() / self.scale / self.extent[1]
        self.centre = (min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0))

    def zoom_by(self, factor: float, about: QPointF) -> None:
        held = self.to_scene(about)
        self.zoom = min(max(self.zoom * factor, _ZOOM_LIMITS[0]), _ZOOM_LIMITS[1])
        self.pan(about - self.to_screen(*held))

    def viewport(self, pixel_ratio: float) -> Viewport:
        width, height = (
            max(1, round(side * pixel_ratio)) for side in (self.rect.width(), self.rect.height())
        )
        return Viewport(width, height, None if self.fitted else self.visible)

    def clear(self) -> None:
        """Let go of the picture. GL must be current."""
        if self.texture:
            self.texture.delete()
        self.texture = self.picture = None
