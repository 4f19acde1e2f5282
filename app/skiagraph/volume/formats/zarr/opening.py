"""An array of a store, opened so that it can neither run code nor reach beyond the store."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import zarr
from zarr.storage import LocalStore

from skiagraph.core.errors import FileError
from skiagraph.files import stores

# numcodecs also has a codec that unpickles.
_CODECS = {
    *("bytes", "transpose", "sharding_indexed", "crc32c", "crc32", "adler32", "fletcher32"),
    *("blosc", "zstd", "gzip", "zlib", "lz4", "bz2", "lzma"),
    *("delta", "shuffle", "bitround", "quantize", "packbits"),
}


class _Confined(LocalStore):
    async def get(self, key: str, *args: Any, **keywords: Any) -> Any:
        path = stores.inside(self.root, self.root / key)
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise FileError(f"{path} is a device, a pipe or a socket, not an ordinary file.")
        # A chunk that is absent holds the fill value, but a store that has gone holds nothing.
        if not self.root.is_dir():
            raise FileError(f"{self.root} does not exist any more.")
        return await super().get(key, *args, **keywords)


def open_array(store: Path, folder: Path) -> Any:
    said = stores.metadata(store, folder)
    if "shape" not in said:
        raise FileError(f"{store.name} lacks its array {folder.name[:60]!r}. It may be only partly copied.")
    for codec in _codecs([said.get("compressor"), *(said.get("filters") or ()), *said.get("codecs", ())]):
        if codec.removeprefix("numcodecs.") not in _CODECS:
            raise FileError(
                f"{store.name} is packed with {codec[:40]!r}, which Skiagraph does not read. "
                "Save it with Blosc, Zstandard or gzip."
            )
    return zarr.open_array(
        _Confined(store.absolute(), read_only=True),
        path="/".join(folder.relative_to(store).parts),
        mode="r",
        zarr_format=said["zarr_format"],
    )


def _codecs(listed: list[Any]) -> Iterator[str]:
    for codec in filter(None, listed):
        codec = {"name": codec} if isinstance(codec, str) else codec
        settings = codec.get("configuration") or {}
        yield from (
            str(one[key]) for one, key in ((codec, "id"), (codec, "name"), (settings, "id")) if key in one
        )
        yield from _codecs([*settings.get("codecs", ()), *settings.get("index_codecs", ())])
