"""The headers of laboratory scanners: lines of name=value, in sections."""

from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.files import limits, text
from skiagraph.files.source import FileBytes
from skiagraph.recon.formats import naming, pictures
from skiagraph.recon.formats.stored import LONGEST_MM, SHORTEST_MM
from skiagraph.volume.blocks import Blocks
from skiagraph.volume.storage.headers import Fields


class Header(Fields):
    """Of a name that is there twice, the first counts: later sections are about reconstructions."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.name)
        if (source := FileBytes(path, unpack=False)).size > limits.MAX_HEADER_BYTES:
            raise FileError(f"{path.name} is larger than 1 MiB, the limit for a header.")
        for line in reversed(text.decode(source.head()).splitlines()):
            name, _, value = line.partition("=")
            if value := value.strip().strip('"'):
                self[name] = value

    def number(self, name: str, default: float | None = None) -> float:
        if default is not None and name not in self:
            return default
        (found,) = self.numbers(name, 1, self[name].partition(";")[0].partition("#")[0])
        if not abs(found) <= LONGEST_MM:
            raise self.wrong(name, "but it needs a number of a sensible size")
        return found

    def positive(self, name: str) -> float:
        if (found := self.number(name)) < SHORTEST_MM:
            raise self.wrong(name, "but it must be above 0")
        return found

    def step(self, name: str) -> float:
        if abs(found := self.number(name)) < 1e-6:
            raise self.wrong(name, "so nothing turned")
        return found

    def check_side(self, name: str, pixels: int) -> None:
        if self.number(name, pixels) != pixels:
            raise self.wrong(name, f"but the pictures have {pixels}. If they were binned, give --pixel-pitch")


def numbered_pictures(header: Path, files: dict[int, Path], example: str) -> tuple[Blocks, np.ndarray]:
    """The pictures, and each one's place in steps from the first."""
    if not files:
        raise FileError(f"The pictures of {header.name}, such as {example[:100]}, are not in its folder.")
    paths, places = [*files.values()], np.array([*files], float) - min(files)
    data = pictures.of_files(header.name, paths)
    naming.note_gaps(paths, places)
    return data, places
