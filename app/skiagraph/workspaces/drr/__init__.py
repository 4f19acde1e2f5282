"""Radiographs of a volume."""

from skiagraph.jobs.workspaces import Workspace

WORKSPACE = Workspace(
    "drr",
    data="volume",
    command="drr",
    summary="project a volume to a radiograph",
    dragged="angle",
    tools=(("register", "align a CT to its X-rays"),),
)
