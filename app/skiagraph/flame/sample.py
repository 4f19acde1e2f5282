"""The flames shown at the start."""

from skiagraph.core.folders import resource
from skiagraph.flame.formats import load_flames
from skiagraph.flame.model import Flame


def sample_flames() -> list[Flame]:
    return load_flames(resource("flames", "samples.flame"))
