"""The generated data that the window shows at its start."""

from typing import TYPE_CHECKING, Any, Literal, overload

from skiagraph.core.errors import ParameterError
from skiagraph.jobs.workspaces import kinds, workspaces

if TYPE_CHECKING:
    from skiagraph.flame import Flame
    from skiagraph.recon import Scan
    from skiagraph.terrain import Terrain
    from skiagraph.volume import Volume


@overload
def load_sample(kind: Literal["volume"]) -> "Volume": ...
@overload
def load_sample(kind: Literal["terrain"]) -> "Terrain": ...
@overload
def load_sample(kind: Literal["flames"]) -> "list[Flame]": ...
@overload
def load_sample(kind: Literal["scan"]) -> "Scan": ...
def load_sample(kind: str) -> Any:
    """What the window starts with: a head ("volume"), a "scan" of it, mountains ("terrain") or "flames"."""
    for one in workspaces().values():
        if isinstance(kind, str) and one.kind.key == kind:
            return one.engine.sample()
    raise ParameterError(f"There is no sample {kind!r:.60}. Choose from {', '.join(kinds())}.")
