"""Further inputs that another workspace has made, such as labels. No file holds them until a project does."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from skiagraph.core.files import free_name
from skiagraph.jobs.inputs import KeptInputs, NamedInput, Reading, given_inputs
from skiagraph.jobs.projects import Saved
from skiagraph.volume.writing import save_volume

Made = Mapping[str, Any]
"""Volumes, by the name that stands in the parameters in place of a path."""


class WindowInputs(KeptInputs):
    def __init__(self, made: Made) -> None:
        super().__init__()
        self._made = made

    def _reading(self, asked: NamedInput) -> Reading:
        name = str(asked.path)
        return Reading(asked, self._made[name], {}, []) if name in self._made else super()._reading(asked)


def with_files(saved: Saved, made: Made, project: Path, files: dict[str, Path]) -> Saved:
    """Those in use are written beside the project and noted in `files`, unless they are there already."""
    for one in given_inputs(saved.params):
        if (name := str(one.path)) in made:
            if name not in files:
                path = free_name(project.with_suffix(f".{one.mark.name}.nrrd"))
                save_volume(made[name], path)
                files[name] = path
            saved = replace(saved, params=saved.params.replace(**{one.field: str(files[name])}))
    return saved
