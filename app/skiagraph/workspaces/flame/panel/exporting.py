"""What the Export menu offers for flames."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from skiagraph.core.inputs import Inputs, sparing
from skiagraph.core.render import Backend
from skiagraph.flame.editing.timeline import Timeline
from skiagraph.flame.formats import SUFFIXES, save_flames
from skiagraph.flame.model import Flame
from skiagraph.flame.output import Output
from skiagraph.flame.params import FlameParams
from skiagraph.jobs import movies
from skiagraph.ui.controls.section import reveal
from skiagraph.ui.dialogs import agrees, ask_save_path
from skiagraph.ui.panel import Export, Panel
from skiagraph.workspaces.flame.delivery import Order
from skiagraph.workspaces.flame.exporter import MOVIE_SUFFIXES, FlameExporter
from skiagraph.workspaces.flame.panel.output_dialog import OutputDialog
from skiagraph.workspaces.flame.panel.queue_list import QueueList
from skiagraph.workspaces.flame.panel.thumbnails import Sketcher
from skiagraph.workspaces.flame.panel.timeline import TimelineEditor

if TYPE_CHECKING:
    from skiagraph.ui.window import MainWindow

_PICTURES = {suffix: FlameExporter.formats[suffix] for suffix in (".png", ".jpg", ".jpeg", ".exr", ".ppm")}
_FILMS = {suffix: movies.FORMATS[suffix] for suffix in MOVIE_SUFFIXES} | {
    suffix: f"Numbered {text.split()[0]} frames" for suffix, text in _PICTURES.items()
}
_FLAMES = {suffix: FlameExporter.formats[suffix] for suffix in SUFFIXES}
_ALWAYS = ("size", "quality", "supersample", "bits", "transparent", "early_clip")
_FRAMES = 160
_FILM_SECONDS, _LEAST_QUALITY = 300, 20
_TIMELINE = "Animation of the timeline"


def _order(flames: list[Flame], output: Output, path: Path) -> Order:
    """Fitted as the view is, so that a wallpaper loses nothing that the user has seen."""
    return Order([flame.fitted(*output.size) if output.size else flame for flame in flames], path, output)


def _seconds(flames: list[Flame], rate: float, timeline: Timeline | None, output: Output) -> float | None:
    count = (timeline.end - timeline.start) / output.step + 1 if timeline else output.loop + output.transition
    drawn = [output.applied_to(flame) for flame in (flames[:1] if count else flames)]
    return sum(flame.iterations for flame in drawn) * max(count, 1) / rate if rate else None


def _film_quality(quality: float, seconds: float | None) -> float:
    """At the view's quality, a film would take a CPU hours."""
    within = quality * _FILM_SECONDS / seconds if seconds else quality
    return quality if within >= quality else min(quality, max(float(f"{within:.1g}"), _LEAST_QUALITY))


class FlameExports:
    """With the timeline and the queue, for the panel to show. It remembers the last export's settings."""

    def __init__(self, panel: Panel, sketcher: Sketcher) -> None:
        self._panel, self._window, self._sketcher = panel, cast("MainWindow", panel.host), sketcher
        self._chosen: dict[str, Any] = {}
        self.timeline = TimelineEditor(panel.session, self._export_timeline)
        self.queue = QueueList(self._window)

    def _export_timeline(self) -> None:
        self._window.exporter.export(next(one for one in self._panel.exports() if one.title == _TIMELINE))

    def exports(self, pack: list[Flame], params: FlameParams, backend: Backend, rate: float) -> list[Export]:
        """`rate` is the view's iterations a second, or 0 if it is not known."""
        flame, timeline = self.timeline.preview or pack[params.index], self.timeline.timeline
        # A file's own quality is often that of a preview, so the view's target is the better start.
        quality = params.quality / 4**flame.zoom
        # The banner over the picture has said what is missing.
        start = Output(
            quality=quality,
            transparent=params.transparent,
            seed=params.seed,
            method=params.method,
            partial=True,
        )

        def rendering(title: str, flames: list[Flame], **motion: Any) -> Export:
            own = ["step" if name == "animate" else name for name in motion]
            names = (*_ALWAYS, *own, "fps", "motion_blur") if motion else ("size", "dpi", *_ALWAYS[1:])
            remembered = {name: value for name, value in self._chosen.items() if name in names}
            output = start.replace(**motion | remembered, fps=self.timeline.rate if motion else None)
            seconds = partial(_seconds, flames, rate, timeline if output.animate else None)
            if motion and "quality" not in remembered:
                output = output.replace(quality=_film_quality(quality, seconds(output)))

            def ask() -> None:
                shown = flames[0] if motion else flame
                dialog = OutputDialog(self._panel, self._sketcher, shown, output, names, seconds)
                dialog.setWindowTitle(title)
                accepted, chosen, queued = dialog.exec(), dialog.output, dialog.queued
                dialog.deleteLater()
                if accepted:
                    changed = [n for n in names if n != "fps" and getattr(chosen, n) != getattr(output, n)]
                    self._chosen |= {name: getattr(chosen, name) for name in changed}
                    self.timeline.fps.show_value(chosen.fps or self.timeline.rate)
                    if chosen.animate:
                        self.timeline.keep_rate()
                    self._deliver(title, flames, chosen, backend, queued)

            formats = _FILMS if motion else _PICTURES
            return Export(title, formats, lambda path: _order(flames, output, path).write(backend), ask)

        found = [
            rendering("Picture", [flame]),
            Export(
                "This flame",
                _FLAMES,
                partial(save_flames, [flame]),
                saves=len(pack) == 1 and flame is pack[0],
            ),
            rendering("Animation of a loop", [flame], loop=_FRAMES),
        ]
        if timeline:
            found.append(rendering(_TIMELINE, [*timeline.keys], animate=True))
        if timeline and len(timeline.keys) > 1:
            keys = [key.replace(source=key.source.replace(pack=None)) for key in timeline.keys]
            found.append(Export("Key frames", _FLAMES, partial(save_flames, keys)))
        if len(pack) > 1:
            pair = [flame, pack[(params.index + 1) % len(pack)]]
            found += [
                rendering("Animation of a transition to the next flame", pair, transition=_FRAMES),
                Export("All flames", _FLAMES, partial(save_flames, pack), saves=True),
                rendering("Pictures of all flames", pack),
            ]
        return found

    def _deliver(
        self, title: str, flames: list[Flame], output: Output, backend: Backend, queued: bool
    ) -> None:
        """It asks for the name itself, since only it knows which files that name stands for."""
        window, size = self._window, flames[0].size
        formats = _FILMS if output.is_animated else _PICTURES
        formats = {suffix: text for suffix, text in formats.items() if not output.refusal(suffix, size)}
        words = f"{self._panel.session.source.name.split('.')[0]} {title}".lower()
        proposal = window.settings.folder / "-".join(
            "".join(c if c.isalnum() else " " for c in words).split()
        )
        if (path := ask_save_path(window, f"Export: {title}", proposal, formats)) is None:
            return
        order = _order(flames, output, path)
        there = [one for one in order.paths if one != path and os.path.lexists(one)]
        if there and not agrees(
            window, "Export", f"Replace {len(there):,} of the files, from {there[0].name} on?"
        ):
            return
        window.settings.folder = path.parent
        inputs = [file for session in window.sessions.values() for file in session.inputs]

        def work() -> None:
            with sparing(Inputs(*inputs)):
                if queued:
                    order.enqueue(replace=True)
                else:
                    order.write(backend)

        def done(_: object) -> None:
            window.show_probe(f"{'Queued' if queued else 'Exported'} {path}")
            if queued:
                self.queue.poll()
                reveal(self.queue)

        window.run(f"Exporting {path.name}", work, done, writes=True)
