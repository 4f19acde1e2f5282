"""Reconstruction of CT scans."""

from skiagraph.recon.calls import findings, reconstruct
from skiagraph.recon.scan import Scan

__all__ = ["Scan", "findings", "reconstruct"]
