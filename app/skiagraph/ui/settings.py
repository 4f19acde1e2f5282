"""What comes back at the next start: the layout, the theme and the recent files."""

from pathlib import Path
from typing import get_args

from PyQt6.QtCore import QSettings

from skiagraph.core.folders import config_folder
from skiagraph.ui.theme import Theme

VERSION = 1
_RECENT = 10


class Settings(QSettings):
    def __init__(self) -> None:
        super().__init__(str(config_folder("window.ini")), QSettings.Format.IniFormat)
        self.setValue("version", VERSION)

    @property
    def theme(self) -> Theme:
        stored = self.value("theme", "", str)
        return stored if stored in get_args(Theme) else "system"

    @property
    def recent(self) -> list[Path]:
        return [Path(name) for name in self.value("recent", [], list)]

    def add_recent(self, path: Path) -> None:
        others = [other for other in self.recent if other != path]
        self.setValue("recent", [str(item) for item in [path, *others][:_RECENT]])
        self.folder = path.parent

    @property
    def folder(self) -> Path:
        """Where file dialogs start."""
        return Path(self.value("folder", str(Path.cwd()), str))

    @folder.setter
    def folder(self, folder: Path) -> None:
        self.setValue("folder", str(folder))
