"""Parameters that no option can hold, such as an edited flame, as one word that no shell alters."""

import base64
import json
import zlib
from collections.abc import Collection
from typing import Any

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Params

_VERSION = "v1."
_LARGEST = 16 * 2**20


def pack(params: Params, names: Collection[str]) -> str:
    text = params.model_dump_json(include=set(names))
    return _VERSION + base64.urlsafe_b64encode(zlib.compress(text.encode(), 9)).decode().rstrip("=")


def unpack(word: str) -> dict[str, Any]:
    if not word.startswith(_VERSION):
        raise ParameterError("--packed is not from this version's “Copy as command”.")
    try:
        inflater = zlib.decompressobj()
        text = inflater.decompress(base64.urlsafe_b64decode(word.removeprefix(_VERSION) + "=="), _LARGEST)
        if inflater.eof and isinstance(values := json.loads(text), dict):
            return values
    except (ValueError, zlib.error, RecursionError):
        pass
    raise ParameterError("--packed is damaged or cut short. Copy the command again.")
