"""A flame variation of your own. Copy it to the `variations` folder that docs/flames.md names, and restart.

It is then listed in the editor, and files can say `rose="1" rose_petals="7"`, or `pre_rose` and `post_rose`.
"""

from cmath import phase
from math import cos

from skiagraph.flame import variation


@variation()
def rose(z: complex, w: float, petals: float = 5, depth: float = 0.5) -> complex:
    """Presses circles about the origin into flowers. `z` is the point and `w` the variation's amount."""
    return w * z * (1 - depth * (1 - cos(petals * phase(z))) / 2)
