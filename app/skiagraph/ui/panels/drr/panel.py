"""The controls, and what the mouse does on the radiograph."""

from collections.abc import Sequence
from pathlib import Path

from skiagraph.core.render import MAIN, Request
from skiagraph.drr.engine import renderer
from skiagraph.drr.export import FORMATS, save_radiograph
from skiagraph.drr.params import DrrParams
from skiagraph.ui.panels.base import Export, Movie, Panel
from skiagraph.view.pane import Pane
from skiagraph.volume.model import Volume

_DEGREES_A_SECOND = 40


class DrrPanel(Panel[Volume, DrrParams]):
    play_title = "Rotate"

    def length_unit(self, pane: Pane) -> str | None:
        return "mm"

    def advance(self, seconds: float) -> None:
        self.session.set(angle=round(self.session.params.angle + _DEGREES_A_SECOND * seconds, 2) % 360)

    def movies(self) -> Sequence[Movie]:
        params = self.session.params
        return [Movie("Rotation", lambda time: params.replace(angle=(params.angle + 360 * time) % 360))]

    def exports(self) -> Sequence[Export]:
        volume, params, backend = self.session.data, self.session.params, self.host.backend
        assert volume

        def write(path: Path) -> None:
            with renderer(volume, backend) as projector:
                frame = projector.update(Request(params, {}))
                save_radiograph(path, projector.read(MAIN, frame.pictures[MAIN]), frame.facts)

        return [Export("Radiograph", FORMATS, write)]
