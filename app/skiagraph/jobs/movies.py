"""Writing a run of pictures as MP4, GIF or numbered PNG files."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.files import output_suffix, replacing
from skiagraph.core.pictures import write_png

FORMATS = {".mp4": "MP4 video", ".gif": "Animated GIF", ".png": "Numbered PNG frames"}
FRAMES_PER_SECOND = 25  # GIF counts in hundredths of a second, so it can hold this rate exactly


def write_movie(path: Path, frames: Iterable[np.ndarray], fps: float | None = None) -> None:
    suffix = output_suffix(path, FORMATS)
    if suffix == ".png":
        count = 0
        for count, frame in enumerate(frames, 1):
            write_png(frame_path(path, count - 1), frame)
        if (left := frame_path(path, count)).exists():
            note(f"The frames from {left.name} on are left from an earlier, longer movie.")
        return
    import av

    images = _opaque(frames)
    first, (codec, pixel_format, options, convert) = next(images), _CODECS[suffix]
    with replacing(path) as scratch, scratch.open("wb") as file, av.open(file, "w", suffix[1:]) as container:
        layout = {"width": first.width, "height": first.height, "pix_fmt": pixel_format}
        video: Any = container.add_stream(
            codec, exact_rate(fps or FRAMES_PER_SECOND), options=dict(options), **layout
        )
        for image in itertools.chain([first], images):
            container.mux(video.encode(convert(av.VideoFrame, image)))
        container.mux(video.encode())


def exact_rate(fps: float) -> Fraction:
    """23.976, 29.97 and their kin stand for television's rates, which are 1000/1001 of a whole number."""
    television = Fraction(6000 * round(fps / 6), 1001)
    return television if abs(fps - television) < 0.005 else Fraction(fps).limit_denominator(1001)


def frame_path(path: Path, index: int, count: int = 1) -> Path:
    return path.with_name(f"{path.stem}-{index:0{max(4, len(str(count - 1)))}}{path.suffix}")


def _opaque(frames: Iterable[np.ndarray]) -> Iterator[Any]:
    """Pillow images on black, all of one size with even sides, as video needs."""
    from PIL import Image, ImageOps

    size = None
    for frame in frames:
        image = Image.fromarray(frame)
        size = size or (max(2, image.width // 2 * 2), max(2, image.height // 2 * 2))
        flat = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image).convert("RGB")
        yield (
            flat.crop((0, 0, *size))
            if abs(flat.width - size[0]) + abs(flat.height - size[1]) <= 2
            else ImageOps.pad(flat, size)
        )


def _paletted(frame_class: Any, image: Any) -> Any:
    """Each frame has its own 256 colours."""
    indexed, palette = image.quantize(), np.full((256, 4), 255, np.uint8)
    colours = np.reshape(indexed.getpalette(), (-1, 3))
    palette[: len(colours), 1:] = colours
    return frame_class.from_ndarray((np.asarray(indexed), palette), format="pal8")


_CODECS: dict[str, tuple[str, str, dict[str, str], Callable[[Any, Any], Any]]] = {
    # PyAV converts by BT.601. Unless the file says so, players take a large picture for BT.709.
    ".mp4": (
        "libx264",
        "yuv420p",
        {"crf": "17", "colorspace": "smpte170m", "color_range": "tv"},
        lambda frame_class, image: frame_class.from_image(image),
    ),
    ".gif": ("gif", "pal8", {}, _paletted),  # Pillow would hold all frames until the last
}
