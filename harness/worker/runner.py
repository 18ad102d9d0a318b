"""A child's life: runs one part of a script after another, and returns to the starting state after each."""

import contextlib
import gc
import linecache
import os
import resource
import shutil
import sys
import time
import types
from collections.abc import Iterator

from .channel import Channel, Fields
from .coverage import LineCoverage
from .declining import Declining
from .device import DeviceUse
from .errors import describe_error, is_out_of_memory, users_trace
from .hosting import Host
from .isolation import MODULE_NAME, StartingState, has_compiled, reset_compiler
from .kernels import DeferredKernels
from .observer import Observer
from .shortcuts import Shortcuts
from .toolchain import WarmStore
from .witness import Witness

FILE_NAME = f"{MODULE_NAME}.py"

# What a script may allocate. Compilers inherit the limit, and Inductor's C++ wrapper needs about a gigabyte.
ALLOCATION_LIMIT = 1536 << 20
# A child that has kept this much is replaced, which holds a core's children under two gigabytes.
GROWTH_LIMIT = 48 << 20


def _memory() -> tuple[int, int]:
    """The bytes of resident anonymous memory, and those that count against RLIMIT_DATA."""
    with open("/proc/self/statm", "rb", buffering=0) as file:
        _, resident, shared, _, _, data, _ = (int(pages) * resource.getpagesize() for pages in file.read(256).split())
    return resident - shared, data


def _lower_limit(kind: int, limit: int) -> None:
    soft, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard))


def _cpu_s() -> float:
    compilers = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + compilers.ru_utime + compilers.ru_stime


def execute(source: str, observer: Observer | None = None) -> None:
    """Runs the source as a module that Dynamo and `inspect` take for an ordinary file."""
    module = sys.modules[MODULE_NAME] = types.ModuleType(MODULE_NAME)
    module.__dict__.update(__file__=FILE_NAME, observe=observer)
    linecache.cache[FILE_NAME] = (len(source), None, source.splitlines(keepends=True), FILE_NAME)
    try:
        exec(compile(source, FILE_NAME, "exec", dont_inherit=True), module.__dict__)
    finally:
        del sys.modules[MODULE_NAME]


class Runner:
    def __init__(
        self,
        state: StartingState,
        witness: Witness,
        kernels: DeferredKernels,
        shortcuts: Shortcuts,
        coverage: LineCoverage,
        store: WarmStore,
        models: dict[str, Host],
        declining: Declining,
        device: DeviceUse,
        limits_memory: bool,
    ) -> None:
        self._state = state
        self._witness = witness
        self._kernels = kernels
        self._shortcuts = shortcuts
        self._coverage = coverage
        self._store = store
        self._models = models
        self._declining = declining
        self._device = device
        self._limits_memory = limits_memory  # A device's driver maps far more than it uses.

    def serve(self, channel: Channel) -> None:
        """Runs what the pool sends, until it ends this process."""
        resident_at_start, data = _memory()
        if self._limits_memory:
            _lower_limit(resource.RLIMIT_DATA, data + ALLOCATION_LIMIT)
        _lower_limit(resource.RLIMIT_CORE, 0)
        self._store.channel = channel
        self._device.take_share()
        self._state.restore()  # Python reseeds `random` in a fork.
        while True:
            _, part = channel.receive()
            os.ftruncate(1, 0)
            report = self._run_part(channel, part)
            report["reusable"] = report["reusable"] and _memory()[0] - resident_at_start < GROWTH_LIMIT
            report["cpu_s"] = _cpu_s()
            channel.send("part_ended", report)

    def rehearse(self, source: str, folder: str) -> None:
        """Compiles a script without building or running its kernels, for the sake of what PyTorch memoises."""
        with self._executor(None, folder, fast=True), contextlib.suppress(Exception):
            execute(source)
        reset_compiler()
        self._state.restore()
        shutil.rmtree(folder, ignore_errors=True)

    @contextlib.contextmanager
    def _executor(self, channel: Channel | None, folder: str, fast: bool) -> Iterator[None]:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder
        if fast:
            with self._kernels.deferred(channel, self._state.config.inductor_changes), self._shortcuts.taken():
                yield
        else:
            gc.enable()
            try:
                yield
            finally:
                gc.disable()

    def _run_part(self, channel: Channel, part: Fields) -> Fields:
        folder = part["cache_folder"]
        observer = Observer(channel, self._witness, self._models, self._declining, self._coverage, self._device)
        raised = None
        with self._executor(channel, folder, part["fast"]):
            try:
                execute(part["source"], observer)
                observer.finish()
            except Exception as error:
                if is_out_of_memory(error):
                    observer.end_out_of_memory()
                raised = describe_error(error)
                if observer.is_hosting:
                    raised["trace"] = users_trace(error, FILE_NAME)
            except SystemExit as request:
                os._exit(request.code if isinstance(request.code, int) else int(request.code is not None))
        lines = self._coverage.take()

        compiled = has_compiled() or os.path.exists(folder)
        if compiled and part["last"]:
            shutil.rmtree(folder, ignore_errors=True)
        reusable = not observer.is_hosting and self._device.release() and self._start_again(compiled, part["fast"])
        return {"error": raised, "compiled": compiled, "reusable": reusable, "lines": lines if part["coverage"] else []}

    def _start_again(self, compiled: bool, fast: bool) -> bool:
        """Returns whether the process is fit to run another script."""
        reusable = self._state.restore()
        if compiled:
            reset_compiler()
        # With the collector off, all that the script made is still in the youngest generation.
        gc.collect(0 if fast or not compiled else 2)
        # A context that was never left, such as inference mode, puts its old state back when it is collected.
        return reusable and (not compiled or self._state.restore())
