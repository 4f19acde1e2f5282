"""Reconstructed volumes."""

from functools import partial
from pathlib import Path

from skiagraph.jobs.exporter import Exporter, Rendered
from skiagraph.recon.calls import made
from skiagraph.recon.params import ReconParams
from skiagraph.recon.plan import plan_for
from skiagraph.recon.scan import Scan
from skiagraph.volume.writing import VOLUMES, save_volume


class ReconExporter(Exporter[Scan, ReconParams]):
    key, settings, formats, spreads = "recon", ReconParams, VOLUMES, True

    def _result(self, params: ReconParams, output: Path) -> Rendered:
        plan = plan_for(self.data, params)
        volume, residuals = made(plan, self.backend)
        facts = plan.facts | ({"residuals": residuals} if residuals else {})
        return Rendered(partial(save_volume, volume, output), volume.data.nbytes, facts)


EXPORTER = ReconExporter
