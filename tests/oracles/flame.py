"""What flames are judged by: flam3's programs, and its tone mapping written out plainly in float64."""

import math
import os
import re
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from scipy import ndimage

from skiagraph.flame import Flame, Variation, Xform


def xform(*names, weight=1, **fields):
    return Xform(weight=weight, variations=tuple(Variation(name=name) for name in names), **fields)


def spot(x, y, **fields):
    """An xform that sends everything to one point."""
    return xform("linear", coefs=(0, 0, 0, 0, x, y), **fields)


def gasket(**fields):
    corners = [(-0.5, -0.5), (0.5, -0.5), (0, 0.5)]
    xforms = tuple(xform("linear", coefs=(0.5, 0, 0, 0.5, *c), color=i / 2) for i, c in enumerate(corners))
    return Flame(**{"xforms": xforms, "size": (48, 40), "scale": 18, "quality": 40} | fields)


def difference(reference, picture, background=0):
    """Over boxes of 4 x 4 pixels: 0 for equal pictures, and 1 for a blank one."""

    def boxes(pixels):
        return pixels[..., :3].reshape(len(pixels) // 4, 4, -1, 4, 3).mean(axis=(1, 3))

    signal = np.abs(boxes(reference) - background).mean()
    return np.abs(boxes(reference) - boxes(picture)).mean() / max(signal, 1e-9)


def limit(noise):
    """`noise` is the difference between two of flam3's own pictures."""
    return 1.2 * noise + 0.001


def flam3_render(flames, seed="a", **options):
    """The RGBA picture of each flame's XML. One run does all, for flam3 is slow to start."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.flame")
        source.write_text(f"<flames>{''.join(flames)}</flames>", "utf-8")
        settings = {"in": source, "prefix": f"{folder}/", "isaac_seed": seed, "seed": 1, "nthreads": 1}
        _run("flam3-render", settings | {"bits": 64, "transparency": 0, "verbose": 0} | options)
        return [read_picture(path) for path in sorted(Path(folder).glob("*.png"))]


def read_picture(path):
    with Image.open(path) as image:
        return np.array(image.convert("RGBA"))


def flam3_genome(count):
    return _run("flam3-genome", {"repeat": count, "seed": 1, "isaac_seed": "a", "tries": 0})


def _run(program, settings):
    environment = {"PATH": os.environ["PATH"]} | {key: str(value) for key, value in settings.items()}
    return subprocess.run([program], env=environment, check=True, capture_output=True, text=True).stdout


def shrunk(text, width, height, quality):
    """Each flame of a file as XML, at another size and quality."""
    for found in re.findall(r"<flame\s.*?</flame>", text, re.S):
        flame = ElementTree.fromstring(found)
        scale = float(flame.get("scale", 50)) * width / float(flame.get("size", "100").split()[0])
        supersample = min(2, int(float(flame.attrib.pop("oversample", flame.get("supersample", 1)))))
        changes = {"size": f"{width} {height}", "scale": scale, "supersample": supersample, "passes": 1}
        changes |= {"quality": quality / 4 ** float(flame.get("zoom", 0)), "temporal_samples": 1}
        flame.attrib.update({name: str(value) for name, value in changes.items()})
        flame.attrib.pop("version", None)  # flam3 does not heed it
        flame[:] = [child for child in flame if child.tag != "edit"]
        yield ElementTree.tostring(flame, encoding="unicode")


def tone_mapped(sums, iterations, flame, border, transparent=False, early_clip=False):
    """Colour and alpha from 0 to 255, before they are truncated. The filter must be Gaussian."""
    s, hits = flame.supersample, sums[..., 3:]
    per_hit = (s * flame.scale * 2**flame.zoom) ** 2 / iterations
    light = sums * flame.brightness * 268 / 256 * np.log1p(per_hit * hits) / np.where(hits > 0, hits, 1)
    if flame.estimator_radius > flame.estimator_minimum:
        light = _estimated(light, hits[..., 0], flame)
    if early_clip:
        light = _gamma(light, flame, transparent)
    count = int(3 * s * flame.filter) + 1
    count += (count - s) % 2
    taps = np.exp(-2 * ((np.arange(count) - (count - 1) / 2) / (s * flame.filter or math.inf)) ** 2)
    first = border - (count - s) // 2
    windows = np.lib.stride_tricks.sliding_window_view(light[first:, first:], (count, count), (0, 1))
    light = (windows[::s, ::s] @ taps @ taps / taps.sum() ** 2)[: flame.size[1], : flame.size[0]]
    return light if early_clip else _gamma(light, flame, transparent)


def _estimated(light, hits, flame):
    s, curve = flame.supersample, flame.estimator_curve
    crowds = ndimage.correlate(hits, np.ones((s // 2 * 2 + 1,) * 2), mode="constant")
    crowds *= 1 if s % 2 else (s / (s + 1)) ** 2
    pad = math.ceil(s * flame.estimator_radius) + 1
    j, i = np.mgrid[-pad : pad + 1, -pad : pad + 1]
    blurred = np.pad(0 * light, [(pad, pad), (pad, pad), (0, 0)])
    for y, x in np.argwhere(hits):
        f = round(crowds[y, x], 6)
        m = math.ceil(f) if f <= 100 else math.floor((f - 100) ** curve) ** (1 / curve) + 101
        h = max(s * flame.estimator_minimum + 1, (s * flame.estimator_radius + 1) / m**curve)
        weights = np.exp(-4.5 * (i * i + j * j) / h**2) * (i * i + j * j <= h * h)
        weights *= (np.maximum(abs(i), abs(j)) < math.ceil(h)) / weights.sum()
        blurred[y : y + 2 * pad + 1, x : x + 2 * pad + 1] += weights[..., None] * light[y, x]
    return blurred[pad:-pad, pad:-pad]


@np.errstate(all="ignore")
def _gamma(light, flame, transparent):
    colour, density = light[..., :3], light[..., 3:]
    e, threshold, power = 1 / flame.gamma, np.float64(flame.gamma_threshold), flame.highlight_power
    share = density / threshold
    below = (1 - share) * density * threshold ** (e - 1) + share * density**e
    alpha = np.where(density >= threshold, density**e, below)
    result = np.where(density > 0, 256 * flame.vibrancy * alpha / density * colour, 0)
    alpha, k = np.minimum(alpha, 1), 255 / result.max(axis=-1, keepdims=True)
    kept = min(1, -power)
    tamed = 255 - (255 - k * result) * k**power if power >= 0 else result * (kept + (1 - kept) * k)
    result = np.where(k < 1, tamed, result) + 256 * (1 - flame.vibrancy) * colour**e
    if transparent:
        result = np.where(alpha > 0, result / alpha, 0)
    else:
        result, alpha = result + 256 * (1 - alpha) * flame.background, np.ones_like(alpha)
    return np.concatenate([np.clip(result, 0, 255), 255 * alpha], axis=-1)
