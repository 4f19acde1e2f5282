"""`pytest --emulate`: the tests that are marked both `cuda` and `emulated` run with the emulator as the card.

`-m cuda` picks any others too. A run that nothing narrows fails unless it has launched every kernel.
"""

_MARKED = "cuda and emulated"


def pytest_addoption(parser):
    parser.addoption("--emulate", action="store_true", help="run CUDA kernels on the host, with g++")


def pytest_configure(config):
    config.addinivalue_line("markers", "emulated: its `cuda` cases also run under --emulate")
    if config.getoption("emulate"):
        from emulator.coverage import KernelCoverage
        from emulator.driver import Emulator
        from skiagraph.device import context

        emulator = Emulator()
        context.PyCudaDriver = lambda: emulator
        context.driver.cache_clear()
        options = config.option
        whole = config.args_source == config.ArgsSource.TESTPATHS and not (
            options.keyword or options.markexpr
        )
        options.markexpr = options.markexpr or _MARKED
        if whole and not options.collectonly:
            config.pluginmanager.register(KernelCoverage(emulator.launched))


def pytest_ignore_collect(collection_path, config):
    """Importing the other files would take seconds."""
    if config.option.markexpr == _MARKED and collection_path.match("test_*.py"):
        return "emulated" not in collection_path.read_text("utf-8") or None
    return None
