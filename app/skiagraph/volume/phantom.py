"""A generated CT of a head and neck.

Each tissue is a signed distance field, modelled from ellipsoids and tubes that melt into one another. The
left half is modelled, and then mirrored. Lengths are LPS millimetres from a point between the ears.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from skiagraph.volume.model import Volume

Point = Sequence[float]

_X = np.arange(0.5, 92, dtype=np.float32)
_Y = np.arange(-123.5, 108, dtype=np.float32)
_Z = np.arange(-147.5, 124, dtype=np.float32)
_FAR = 30.0


class _Solid:
    """The distance to a surface, negative inside. A shape is evaluated only near itself."""

    def __init__(self) -> None:
        self.distance = np.full((_Z.size, _Y.size, _X.size), _FAR, np.float32)

    def ball(self, centre: Point, radii: Point, melt: float = 2, *, cut: bool = False) -> None:
        near, offsets = self._around(centre, np.subtract(centre, radii), np.add(centre, radii), melt)
        level = np.sqrt(sum((offset / radius) ** 2 for offset, radius in zip(offsets, radii, strict=True)))
        slope = np.sqrt(sum((offset / radius**2) ** 2 for offset, radius in zip(offsets, radii, strict=True)))
        self._merge(near, (level - 1) * (level + 1e-4) / (slope + 1e-4 / min(radii)), melt, cut)

    def tube(self, *joints: Point, melt: float = 2, flat: float = 1, cut: bool = False) -> None:
        """A tube through joints of (x, y, z, radius), `flat` times as tall as it is wide."""
        for (*start, first), (*end, last) in pairwise(joints):
            reach = max(first, last) * np.array([1, 1, flat])
            near, (x, y, z) = self._around(
                start, np.minimum(start, end) - reach, np.maximum(start, end) + reach, melt
            )
            z = z / flat
            dx, dy, dz = end[0] - start[0], end[1] - start[1], (end[2] - start[2]) / flat
            along = np.clip((x * dx + y * dy + z * dz) / (dx * dx + dy * dy + dz * dz), 0, 1)
            across = np.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2 + (z - along * dz) ** 2)
            self._merge(near, across - first - along * (last - first), melt, cut)

    def _around(
        self, origin: Point, low: np.ndarray, high: np.ndarray, melt: float
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        margin = melt + 8
        x, y, z = (
            slice(*np.searchsorted(axis, [a - margin, b + margin]))
            for axis, a, b in zip((_X, _Y, _Z), low, high, strict=True)
        )
        offsets = [_X[x] - origin[0], _Y[y, None] - origin[1], _Z[z, None, None] - origin[2]]
        return self.distance[z, y, x], offsets

    @staticmethod
    def _merge(near: np.ndarray, other: np.ndarray, melt: float, cut: bool) -> None:
        own = -near if cut else near
        merged = np.minimum(own, other) - np.maximum(melt - np.abs(own - other), 0) ** 2 / (4 * melt)
        near[...] = -merged if cut else merged


def _paint(units: np.ndarray, distance: np.ndarray, hu: float | np.ndarray, grown: float = 0) -> None:
    """Fill a solid, `grown` by some millimetres, with an edge as soft as a scanner's."""
    units += np.clip(0.5 + (grown - distance) * 0.75, 0, 1) * (hu - units)


def _brain() -> _Solid:
    brain = _Solid()
    brain.ball((0, 8, 48), (66, 80, 56))
    brain.ball((0, -38, 48), (50, 48, 36), 10)
    brain.ball((0, 40, 0), (50, 38, 26), 8)  # cerebellum
    brain.ball((40, -16, 14), (20, 32, 18), 8)  # temporal lobe
    return brain


def _flesh(brain: _Solid) -> _Solid:
    flesh = _Solid()
    flesh.distance = np.where(brain.distance < 9, brain.distance - 12, _FAR).astype(np.float32)
    flesh.ball((0, 8, 48), (78, 92, 68))
    flesh.ball((0, -38, 48), (62, 60, 48), 10)
    flesh.ball((0, 38, 2), (62, 51, 40), 10)
    flesh.ball((0, -40, -18), (68, 57, 62), 12)  # face
    flesh.ball((0, -52, -66), (46, 46, 38), 12)
    flesh.ball((0, -82, -94), (22, 16, 15), 10)  # chin
    flesh.tube((0, 14, -20, 54), (0, 12, -90, 50), (0, 22, -170, 56), melt=10)  # neck
    flesh.tube((0, -94, 14, 4), (0, -111, -22, 8), melt=8)  # nose
    flesh.ball((10, -100, -26), (9, 9, 7), 4)
    flesh.ball((0, -96, -50), (23, 9, 6), 5)  # lips
    flesh.ball((0, -94, -65), (21, 9, 6), 4)
    flesh.ball((78, 8, 2), (6, 16, 28), 4)  # ear
    flesh.ball((83, 4, 0), (6, 9, 15), 2, cut=True)
    return flesh


def _skull(brain: _Solid) -> _Solid:
    bone = _Solid()
    bone.distance = brain.distance - 6.5
    bone.tube((0, -88, 29, 7), (30, -82, 33, 6), (51, -68, 22, 4), melt=6)  # brow
    bone.ball((30, -58, 11), (22, 26, 21), 4)  # orbit
    bone.tube((51, -68, 22, 4), (52, -66, -2, 5), (46, -68, -14, 9), (26, -80, -9, 4), melt=4)  # cheek
    bone.tube((50, -60, -12, 4), (63, -38, -7, 2.5), (62, -12, -2, 3), flat=1.6)  # zygomatic arch
    bone.ball((20, -62, -22), (23, 25, 23), 5)  # maxilla
    bone.ball((0, -64, 2), (16, 27, 26), 4)
    bone.tube((0, -90, 18, 4), (0, -99, 2, 2.5), melt=4)  # nasal bone
    bone.tube((0, -86, -41, 5), (16, -81, -41, 5), (25, -64, -41, 6), (28, -42, -39, 6), flat=1.4)
    bone.ball((0, -26, 4), (20, 20, 16), 5)  # sphenoid
    bone.tube((0, -14, 6, 8), (0, 6, -22, 5), melt=5)  # clivus
    bone.tube((18, -34, -4, 3), (20, -36, -32, 2))  # pterygoid plate
    bone.ball((54, 12, -14), (10, 13, 19), 5)  # mastoid
    bone.ball((15, 14, -29), (7, 11, 6), 4)  # occipital condyle
    np.maximum(bone.distance, -brain.distance, out=bone.distance)
    bone.tube((56, 6, 4, 10), (18, -8, 4, 5), melt=4)  # petrous ridge
    bone.tube((0, -16, 12, 3), (0, -16, 24, 2), (6, -17, 25, 2))  # dorsum sellae
    bone.ball((0, -25, 20), (9, 6.5, 7), cut=True)
    bone.tube((31, -76, 11, 19), (30, -60, 12, 17), (17, -36, 14, 3), cut=True)  # eye socket
    return bone


def _add_jaw(bone: _Solid) -> None:
    bone.tube((0, -83, -84, 6), (16, -78, -84, 5.5), (31, -56, -79, 6), (42, -30, -72, 5), flat=2.4)
    bone.tube((0, -87, -96, 5), (14, -82, -96, 5), (32, -54, -90, 4), (46, -20, -76, 4), melt=3)
    bone.tube((46, -20, -76, 4), (49, -15, -40, 3.5), (51, -12, -14, 4), melt=4)  # ramus
    bone.tube((39, -40, -66, 4), (45, -38, -38, 3), (47, -39, -18, 1.5), melt=4)
    bone.ball((46, -27, -52), (3, 15, 24), 4)
    bone.ball((51, -12, -12), (9, 5, 5), 3)  # condyle
    bone.tube((0, -42, -110, 3), (12, -37, -109, 2.5), (19, -16, -103, 1.5))  # hyoid


def _add_spine(bone: _Solid) -> None:
    for number in range(1, 8):
        z = -22.0 - 17.5 * number
        y = -2 + 0.75 * (number - 3.2) ** 2  # the neck's forward curve
        if number == 1:
            bone.tube((0, y - 6, z, 4), (16, y + 4, z, 6), (36, y + 10, z, 3))
        else:
            bone.ball((0, y, z), (12, 9, 6))
            for plate in (-4.5, 4.5):
                bone.ball((0, y, z + plate), (13, 10, 2.2), 3)
            bone.tube((8, y + 4, z + 2, 3), (27, y + 3, z, 2.5))  # transverse process
            bone.tube((20, y + 11, z + 6, 4.5), (20, y + 17, z - 4, 4.5))  # articular pillar
            length = 46 if number in (2, 6, 7) else 39
            bone.tube((0, y + 27, z - 3, 3), (0, y + length, z - 9, 2.5), flat=1.5)  # spinous process
        if number == 2:
            bone.tube((0, y + 1, z, 6), (0, y + 4, z + 23, 4))  # dens
        bone.tube((10, y + 6, z + 1, 3), (18, y + 15, z, 3), (0, y + 27, z - 3, 2.5), flat=1.4)  # arch
    bone.tube((0, 24, -8, 14), (0, 19, -34, 10), cut=True)  # foramen magnum


def _teeth() -> tuple[_Solid, _Solid]:
    """The teeth, and the pulp inside them."""
    teeth, pulp = _Solid(), _Solid()
    arch = [(4, -89, 3.4), (11.5, -87, 3), (17.5, -82, 3.5), (21.5, -75, 3.4), (24, -67.5, 3.5)]
    arch += [(26.5, -58, 4.8), (28.5, -47.5, 4.6)]
    for x, y, radius in arch:
        for up, setback in ((1, 0.0), (-1, 2.5)):
            bite = -58 + (y + 89) * 0.06
            front, lean = y + setback, max(-70 - y, 0) * 0.3
            teeth.ball((x, front, bite + 5 * up), (radius, radius, 4.6), 0.5)
            for fork in (-2.6, 2.6) if radius > 4 else (0,):
                crown, tip = (x, front + fork / 2, bite + 7 * up), (x, front + fork + lean, bite + 22 * up)
                teeth.tube((*crown, min(radius, 3.6) - 0.4), (*tip, 1.1), melt=0.5)
                pulp.tube((*crown, 1.1), (*tip, 0.1), melt=0.5)
    return teeth, pulp


def _air() -> _Solid:
    air = _Solid()
    air.ball((27, -61, -21), (13, 18, 14))  # maxillary sinus
    air.ball((8, -88, 35), (8, 3.5, 9))  # frontal sinus
    air.ball((19, -85, 37), (7, 2.5, 5))
    air.ball((8, -31, 2), (7, 10, 8))  # sphenoid sinus
    air.ball((6.5, -66, -16), (5, 30, 17))  # nasal cavity
    air.tube((7, -90, -22, 4), (8, -103, -31, 3.5))
    for z in (-24, -10):
        air.tube((9, -82, z, 3), (9, -48, z, 3.5), melt=1, cut=True)  # turbinates
    air.tube(
        (5, -42, -22, 6), (4, -24, -34, 8), (3, -22, -70, 7), (0, -23, -112, 8), (0, -12, -170, 8), melt=4
    )
    air.ball((0, -62, -52), (15, 20, 2.5))  # above the tongue
    air.tube((84, 2, -2, 4), (46, 0, -2, 3))  # ear canal
    random = np.random.default_rng(7)
    for centre, spread, count in (((7, -60, 11), (3, 19, 9), 16), ((54, 13, -11), (5, 8, 14), 40)):
        for offset in random.uniform(-1, 1, (count, 3)):  # ethmoid and mastoid cells
            air.ball((centre + offset * spread).tolist(), random.uniform(1.5, 3.2, 3).tolist(), 0.3)
    return air


def _left_half() -> np.ndarray:
    brain = _brain()
    flesh, bone = _flesh(brain), _skull(brain)
    _add_jaw(bone)
    _add_spine(bone)
    units = np.full_like(flesh.distance, -1000)
    for grown, tissue in ((0, 20), (-1.5, -90), (-5, 50)):  # skin, fat, muscle
        _paint(units, flesh.distance, tissue, grown)
    for grown, tissue in ((0, 10), (-2.5, 40), (-8, 28)):  # fluid, grey matter, white matter
        _paint(units, brain.distance, tissue, grown)
    fluid = _Solid()
    fluid.tube((7, -34, 46, 4), (9, -4, 56, 6), (19, 26, 46, 6), (22, 48, 36, 2), melt=4)  # ventricle
    fluid.ball((31, -76, 11), (12, 12, 12))  # eye
    _paint(units, fluid.distance, 6)
    _paint(units, bone.distance, 1500)
    _paint(units, bone.distance, 420, -1.7)
    teeth, pulp = _teeth()
    _paint(units, teeth.distance, 2500)
    _paint(units, pulp.distance, 60)
    _paint(units, _air().distance, -1000)
    return units


@cache
def head_phantom() -> Volume:
    """A head in Hounsfield units at 1 mm. A filling in a lower left molar tells left from right."""
    left = _left_half()
    units = np.concatenate([left[..., ::-1], left], axis=2)
    filling = _Solid()
    filling.ball((26.5, -55.5, -59.5), (3, 3.4, 2.4))
    _paint(units[..., _X.size :], filling.distance, 9000)
    noise = np.random.default_rng(1).standard_normal(units.shape, np.float32)
    units += noise * np.where(units > -990, np.float32(14), np.float32(0))
    affine = np.eye(4)
    affine[:3, 3] = -_X[-1], _Y[0], _Z[0]
    voxels = np.rint(np.maximum(units, -1000)).astype(np.int16)
    return Volume(voxels, affine=affine, hounsfield=True, name="Head phantom")
