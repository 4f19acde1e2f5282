"""What a panel may ask of the window."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from PyQt6.QtWidgets import QWidget

from skiagraph.core.render import Backend
from skiagraph.view.pane import Pane

if TYPE_CHECKING:
    from skiagraph.ui.panel import Export


class Host(Protocol):
    """What the window does for a panel."""

    @property
    def backend(self) -> Backend: ...

    def run(
        self,
        title: str,
        work: Callable[[], Any],
        done: Callable[[Any], object] | None = None,
        *,
        writes: bool = False,
    ) -> Any:
        """Run `work` on a thread, with progress and cancel; then `done(result)` on the UI thread.

        Errors and notes go to the user. `work` must not use the session's renderer: make another, or `ask`.
        If it `writes` a file for the user, quitting asks before it cancels the work.
        """

    def notify(self, message: str) -> None:
        """Show a notice above the picture."""

    def withdraw(self, message: str) -> None:
        """Take away a notice that no longer holds."""

    def show_probe(self, text: str) -> None:
        """Put what lies under the pointer in the status bar."""

    def value_at(self, pane: Pane, x: float, y: float) -> float | None:
        """A scalar picture's value at a scene position."""

    def send(self, key: str, data: Any, name: str) -> None:
        """Hand data to another workspace, and switch to it."""

    def send_input(self, key: str, field: str, made: Any, **changes: Any) -> None:
        """Show this workspace's data in another, with a volume as the further input that `field` names."""

    def export(self, export: "Export") -> None:
        """Ask where it goes, and write it."""

    def show_page(self, page: QWidget) -> None:
        """Bring one of the panel's `timing_tabs` into view."""

    def redraw_overlay(self) -> None:
        """Have `Panel.paint` called again. That happens anyway with each frame and change of parameters."""
