"""Variations that move each coordinate by a wave in the other."""

from math import copysign, cos, exp, floor, pi, sin, sqrt, tanh

from skiagraph.flame.emitter.values import Point, prepared
from skiagraph.flame.variations.plane import EPS, cis
from skiagraph.flame.variations.registry import Mode, Whole, variation

_HASH_STEP, _HASH_GAIN, _HASHED = (12.9898 + 78.233) % (2 * pi), 43758.5453, 256
_BESSEL_NODES = tuple(sin((k + 0.5) * pi / 8) for k in range(4))


def _raised(angle: float, lifted: int, power: int) -> float:
    wave = (1 + sin(angle)) / 2 if lifted else sin(angle)
    size = pow(abs(wave), power)
    return copysign(size, wave) if power % 2 else size


@variation(author="Tatyana Zabanova")
def waves22(
    x: float, y: float, w: float, scalex: float = 0.05, scaley: float = 0.05, freqx: float = 7,
    freqy: float = 13, modex: Mode = 0, modey: Mode = 0, powerx: Whole = 2, powery: Whole = 2,
) -> complex:  # fmt: skip
    """Ripples that are whole powers of a sine."""
    across, down = _raised(freqx * y, modex, int(powerx)), _raised(freqy * x, modey, int(powery))
    return w * complex(x + scalex * across, y + scaley * down)


def _teeth(angle: float) -> float:
    turn = angle / (2 * pi) % 1
    return 0.5 - turn if turn > 0.5 else turn


@variation(author="Tatyana Zabanova")
def waves23(
    x: float, y: float, w: float, scalex: float = 0.05, scaley: float = 0.05, freqx: float = 7,
    freqy: float = 13,
) -> complex:  # fmt: skip
    """Ripples like saw teeth that point each way in turn."""
    return w * complex(x + scalex * _teeth(freqx * y), y + scaley * _teeth(freqy * x))


@variation(author="Larry Berlin")
def waves2_3D(x: float, y: float, depth: float, w: float, freq: float = 2, scale: float = 1) -> Point:
    """Sine waves in all three coordinates."""
    flat = complex(x + scale * sin(freq * y), y + scale * sin(freq * x))
    return Point(w * flat, w * (depth + scale * sin(freq * (x + y) / 2)))


@variation(
    author="Tatyana Zabanova",
    in_fractorium={
        f"w2r_{name}": name for name in ("scalex", "scaley", "freqx", "freqy", "null", "distance")
    },
)
def waves2_radial(
    z: complex, w: float, w2r_scalex: float = 0.1, w2r_scaley: float = 0.1, w2r_freqx: float = 7,
    w2r_freqy: float = 13, w2r_null: float = 2, w2r_distance: float = 10,
) -> complex:  # fmt: skip
    """Sine waves that fade in between two distances from the origin."""
    r = abs(z)
    strength = 0 if r < w2r_null else (r - w2r_null) / (w2r_distance - w2r_null) if r < w2r_distance else 1
    wave = complex(w2r_scalex * sin(w2r_freqx * z.imag), w2r_scaley * sin(w2r_freqy * z.real))
    return w * (z + strength * wave)


def _damped(value: float, angle: float, scale: float, use_cos: int, damp: float, factors: int) -> float:
    """The wave is a product of up to three factors: the chosen function twice, then the other."""
    chosen, other = (cos(angle), sin(angle)) if use_cos == 1 else (sin(angle), cos(angle))
    wave = (chosen, chosen**2, chosen**2 * other)[factors - 1]
    return exp(damp) * (value + exp(damp) * scale * wave)


@variation(author="JWildfire")
def waves2_wf(
    x: float, y: float, w: float, scalex: float = 0.25, scaley: float = 0.5, freqx: float = pi / 2,
    freqy: float = pi / 4, use_cos_x: Mode = 1, use_cos_y: Mode = 0, dampx: float = 0, dampy: float = 0,
) -> complex:  # fmt: skip
    """Sine or cosine waves, with a damping for each axis."""
    across = _damped(x, freqx * y, scalex, use_cos_x, dampx, 1)
    return w * complex(across, _damped(y, freqy * x, scaley, use_cos_y, dampy, 1))


@variation(author="JWildfire")
def waves3_wf(
    x: float, y: float, w: float, scalex: float = 0.25, scaley: float = 0.5, freqx: float = pi / 2,
    freqy: float = pi / 4, use_cos_x: Mode = 1, use_cos_y: Mode = 0, dampx: float = 0, dampy: float = 0,
) -> complex:  # fmt: skip
    """Waves of a squared sine or cosine, with a damping for each axis."""
    across = _damped(x, freqx * y, scalex, use_cos_x, dampx, 2)
    return w * complex(across, _damped(y, freqy * x, scaley, use_cos_y, dampy, 2))


@variation(author="JWildfire")
def waves4_wf(
    x: float, y: float, w: float, scalex: float = 0.25, scaley: float = 0.5, freqx: float = pi / 2,
    freqy: float = pi / 4, use_cos_x: Mode = 1, use_cos_y: Mode = 0, dampx: float = 0, dampy: float = 0,
) -> complex:  # fmt: skip
    """Waves of a squared sine times the cosine, or the reverse, with a damping for each axis."""
    across = _damped(x, freqx * y, scalex, use_cos_x, dampx, 3)
    return w * complex(across, _damped(y, freqy * x, scaley, use_cos_y, dampy, 3))


def _jacobi_sn(u: float, complement: float) -> float:
    """Of the parameter 1 - `complement`. Each descending Landen transformation brings it nearer a sine."""
    stretch = sqrt(1 - min(complement, 0))  # a parameter over 1 is replaced by its reciprocal
    co_modulus, angle = sqrt(abs(complement)) / stretch, stretch
    moduli = (0.0, 0.0, 0.0, 0.0, 0.0)
    for _ in moduli:
        moduli = ((1 - co_modulus) / (1 + co_modulus), moduli[0], moduli[1], moduli[2], moduli[3])
        co_modulus, angle = 2 * sqrt(co_modulus) / (1 + co_modulus), angle / (1 + moduli[0])
    sn = sin(angle * u)
    for k in moduli:
        sn = (1 + k) * sn / (1 + k * sn * sn)
    return sn / stretch if complement else tanh(u)


def _bessel_j1(u: float) -> float:
    """Bessel's integral by the midpoint rule, and further out the asymptotic form. Good to 0.0002."""
    size = abs(u)
    if size > 7:
        return (1 + 3 / (16 * u * u)) * sqrt(2 / pi * size) / u * cos(size - 0.75 * pi + 3 / (8 * size))
    integral = 0.0
    for node in _BESSEL_NODES:
        integral += node / 4 * sin(node * u)
    return integral


def _chirp(value: float, freq: float, power: float, complement: float) -> float:
    if abs(power) < 1e-4:
        return _bessel_j1(freq * value) if power < 0 else _jacobi_sn(freq * value, complement)
    return sin(freq * copysign(pow(abs(value) + EPS, power), value))


def _nearness(value: float, unity: float) -> float:
    spread = unity + value * value
    return (1 if spread < EPS else unity) / spread


@variation(author="dark-beam")
def waves2b(
    x: float, y: float, w: float, freqx: float = 1.5, freqy: float = 2.5, pwx: float = 1, pwy: float = 1.5,
    scalex: float = 2, scaleinfx: float = 1, scaley: float = 0.75, scaleinfy: float = 1.5, unity: float = 1,
    jacok: float = 0.25,
) -> complex:  # fmt: skip
    """Waves that change with distance. A power of 0 gives Jacobi's sn, and one just below it Bessel's J1."""
    across = (scaleinfx + (scalex - scaleinfx) * _nearness(x, unity)) * _chirp(y, freqx, pwx, jacok)
    down = (scaleinfy + (scaley - scaleinfy) * _nearness(y, unity)) * _chirp(x, freqy, pwy, jacok)
    return w * complex(x + across, y + down)


@variation(author="Tatyana Zabanova")
def waves3(
    x: float, y: float, w: float, scalex: float = 0.05, scaley: float = 0.05, freqx: float = 7,
    freqy: float = 13, sx_freq: float = 0, sy_freq: float = 2,
) -> complex:  # fmt: skip
    """Ripples that swell and fade."""
    across, down = sin(freqx * y) * (1 + sin(sx_freq * y)), sin(freqy * x) * (1 + sin(sy_freq * x))
    return w * complex(x + scalex / 2 * across, y + scaley / 2 * down)


@prepared
def _hashes() -> list[float]:
    return [_HASH_GAIN * sin(_HASH_STEP * n + 1) % 1 for n in range(-_HASHED // 2, _HASHED // 2)]


def _hash(period: int, drift: float) -> float:
    """The fraction of a large sine. Float32 cannot hold that, so the host gives it and a series moves it."""
    place = (period + _HASHED // 2) % _HASHED
    large = _HASH_GAIN * cis(_HASH_STEP * (place - _HASHED // 2) + 1)
    change = drift * (large.real - drift / 2 * large.imag)
    fraction = (_hashes()[place] + change) % 1
    return fraction - 1 if large.imag + change < 0 else fraction


@variation(author="Tatyana Zabanova")
def waves4(
    x: float, y: float, w: float, scalex: float = 0.05, scaley: float = 0.05, freqx: float = 7,
    freqy: float = 13, cont: Mode = 0, yfact: float = 0.1,
) -> complex:  # fmt: skip
    """Ripples of which each has a height of its own."""
    lot = _hash(floor(freqx / (2 * pi) * y), yfact / 1000 * y)
    height = float(lot > 0.5) if cont else lot * lot
    return w * complex(x + scalex * height * sin(freqx * y), y + scaley * sin(freqy * x))


def _vibration(
    z: complex, wave: tuple[float, float, float, float, float], modulations: tuple[tuple[float, float], ...]
) -> complex:
    """`modulations` has an amplitude and a frequency for the direction, angle, phase and height."""
    direction, angle, freq, amp, phase = wave
    along = 2 * pi * (z * cis(-direction)).real
    (dm, dm_freq), (tm, tm_freq), (fm, fm_freq), (am, am_freq) = modulations
    direction += dm * cos(dm_freq * along)
    delay = (fm * cos(fm_freq * along) + 2 * pi * phase) / (freq if freq else EPS)
    height = amp * (1 + am * cos(am_freq * along)) * sin(2 * pi * freq * (z * cis(-direction)).real + delay)
    return height * cis(direction + angle + tm * cos(tm_freq * along))


@variation(
    author="FarDareisMai",
    in_fractorium={f"{what}2m{end}": f"{what}m{end}2" for what in "dtfa" for end in ("", "freq")},
)
def vibration2(
    z: complex, w: float,
    dir_: float = 0, angle: float = 1.5708, freq: float = 1, amp: float = 0.25, phase: float = 0,
    dir2: float = 1.5708, angle2: float = 1.5708, freq2: float = 1, amp2: float = 0.25, phase2: float = 0,
    dm: float = 0, dmfreq: float = 0.1, tm: float = 0, tmfreq: float = 0.1,
    fm: float = 0, fmfreq: float = 0.1, am: float = 0, amfreq: float = 0.1,
    d2m: float = 0, d2mfreq: float = 0.1, t2m: float = 0, t2mfreq: float = 0.1,
    f2m: float = 0, f2mfreq: float = 0.1, a2m: float = 0, a2mfreq: float = 0.1,
) -> complex:  # fmt: skip
    """Two plane waves, each modulated in direction, angle, phase and height."""
    first = ((dm, dmfreq), (tm, tmfreq), (fm, fmfreq), (am, amfreq))
    second = ((d2m, d2mfreq), (t2m, t2mfreq), (f2m, f2mfreq), (a2m, a2mfreq))
    moved = z + _vibration(z, (dir_, angle, freq, amp, phase), first)
    return w * (moved + _vibration(z, (dir2, angle2, freq2, amp2, phase2), second))
