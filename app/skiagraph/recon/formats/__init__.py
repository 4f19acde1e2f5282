"""Reading CT scans. Each format has a module, imported on first use, with `read(paths, options)`."""

from skiagraph.recon.formats.reading import load_scan

__all__ = ["load_scan"]
