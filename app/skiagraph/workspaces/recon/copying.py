"""A reconstruction as a command and as Python."""

from skiagraph.jobs.copying.command import Command
from skiagraph.jobs.copying.python import Script
from skiagraph.recon.params import ReconParams
from skiagraph.recon.scan import Scan


def command(draft: Command, scan: Scan) -> None:
    draft.output = "volume.nrrd"
    draft.packed += draft.options.keys() & {"memory_bytes"}


def python(script: Script, params: ReconParams, scan: Scan) -> None:
    script.call("volume = sg.recon.reconstruct", [script.load()], script.options(params))
