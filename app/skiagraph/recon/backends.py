"""Each back end's operations, imported when they are first wanted."""

from skiagraph.core.render import Backend
from skiagraph.recon.contract import Operations


def operations(backend: Backend) -> Operations:
    if backend == "cuda":
        from skiagraph.recon.cuda.operations import CudaOperations

        return CudaOperations()
    from skiagraph.recon.cpu.operations import CpuOperations

    return CpuOperations()
