"""The seeds of photon noise. One number repeats one picture, wherever that stood in a call or a batch."""

import secrets

SEEDS = 2**48
"""Too many for a large training set to draw one twice, in few enough digits for a spreadsheet to keep."""
STRIDE = 0x9E3779B97F4B
"""`SEEDS` over the golden ratio, whose multiples keep as far apart as any can. So the first million pictures
of two seeds share no noise if the seeds differ by less than a hundred million."""


def fresh_seed() -> int:
    return secrets.randbelow(SEEDS)


def picture_seed(seed: int, picture: int) -> int:
    """For the pictures of a call or a batch, from 0. The twin of `random_bits` in `kernels/noise.cuh`."""
    return (seed + picture * STRIDE) % SEEDS
