"""The sun's shadows on an elevation model."""

from skiagraph.jobs.workspaces import Workspace

WORKSPACE = Workspace(
    "terrain",
    data="terrain",
    command="shadow",
    summary="cast the sun's shadows on an elevation model",
    dragged="azimuth",
    tools=(("horizon", "write the horizon of a place on an elevation model"),),
)
