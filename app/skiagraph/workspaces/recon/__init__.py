"""Reconstruction of a CT scan."""

from skiagraph.jobs.workspaces import Workspace

WORKSPACE = Workspace(
    "recon",
    data="recon",
    command="reconstruct",
    summary="reconstruct a volume from a CT scan",
    dragged="centre",
)
