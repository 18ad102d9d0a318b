"""Takes a process that has imported torch to the state from which every child is forked."""

import gc
import os
import platform
import signal
import sys
import traceback
import types

import torch

from . import device, toolchain
from .channel import Channel, Fields
from .coverage import LineCoverage
from .delivery import missing_paths
from .hosting import Host
from .isolation import StartingState
from .kernels import DeferredKernels
from .refusal import ImportFileError, UnusableTargetError
from .runner import Runner
from .shortcuts import Shortcuts
from .warm_up import warm_up
from .witness import Witness

# Far above what a warm-up takes on a busy machine. It ends one that an import has made hang.
WARM_UP_LIMIT_S = 300


def run_imports(paths: list[str]) -> None:
    for path in paths:
        name = os.path.splitext(os.path.basename(path))[0]
        while name in sys.modules:
            name += "_"
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = path
        sys.path.append(os.path.dirname(path))
        try:
            with open(path, "rb") as file:
                exec(compile(file.read(), path, "exec", dont_inherit=True), module.__dict__)
        except BaseException as error:
            own_frames = error.__traceback__.tb_next if error.__traceback__ else None
            report = "".join(traceback.format_exception(type(error), error, own_frames))
            raise ImportFileError(f"cannot import {path}:\n{report.rstrip()}") from error


def lacks_backend(name: str) -> bool:
    return bool(name) and name not in torch.compiler.list_backends(exclude_tags=())


def check_device(name: str) -> None:
    if device.is_initialised(name):
        raise ImportFileError(f"an --import file has initialised {name}, which a forked worker then cannot use")
    if reason := device.why_unusable(name):
        raise UnusableTargetError(f"PyTorch {torch.__version__} cannot use the device {name}: {reason}")


def prepare(channel: Channel, setup: Fields) -> Runner:
    torch.set_num_threads(1)  # Children of a process that has done parallel work hang in GNU's OpenMP.
    compiler = toolchain.compiler_version()
    if setup["warm_inductor"] and (obstacle := toolchain.compiler_obstacle()):
        raise UnusableTargetError(f"{obstacle}, or choose another --backend")
    preloads_sleef = toolchain.share_sleef()
    store = toolchain.WarmStore(setup["warm_folder"], compiler)
    # The first probe takes many seconds, and only an import can still bring a backend that is missing.
    hopeless = not setup["imports"] and lacks_backend(setup["backend"])
    vector_isa = toolchain.vector_isa() if compiler and not hopeless else ""
    witness = Witness()
    kernels = DeferredKernels()
    shortcuts = Shortcuts()
    coverage = LineCoverage()

    # Imports come before the warm-up, so that whatever it memoises has seen them, as in a plain process.
    channel.send("importing", {})
    run_imports(setup["imports"])
    models = {os.path.basename(path): Host(path, setup["working_folder"]) for path in setup["models"]}
    for host in models.values():
        host.import_libraries()
    check_device(setup["device"])
    accelerated = device.is_accelerator(setup["device"])
    kernels.check_imports()
    shortcuts.yield_to_imports()
    state = StartingState(setup["knob_reset"], setup["knob_probe"])
    runner = Runner(state, witness, kernels, shortcuts, coverage, store, models, limits_memory=not accelerated)
    if setup["warm_inductor"]:
        kernels.rehearse(state.config.inductor_changes())
    if setup["coverage"]:
        coverage.start()
    # A compile or a backward pass touches every device that it can see.
    if setup["warm_up"] and not accelerated and not lacks_backend(setup["backend"]):
        channel.send("warming_up", {})
        signal.alarm(WARM_UP_LIMIT_S)
        warm_up(runner, inductor=setup["warm_inductor"])
        signal.alarm(0)
    state.settle()
    coverage.take()
    gc.collect()
    gc.freeze()  # A child's collections then neither visit nor copy what it inherits.

    info = {
        "torch_version": str(torch.__version__).partition("+")[0],
        "python_version": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": toolchain.cpu_model(),
        "compiler": compiler,
        "vector_isa": vector_isa,
        "preloads_sleef": preloads_sleef and bool(vector_isa),
        "backends": torch.compiler.list_backends(exclude_tags=()),
        "no_coverage": coverage.unavailable,
        "no_fast_executor": kernels.unavailable,
        "device": setup["device"],
        "missing_paths": missing_paths(compiler),
        "models": list(models),
    }
    channel.send("ready", {"info": info, "pid": os.getpid()})
    return runner
