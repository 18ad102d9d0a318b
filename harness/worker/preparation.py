"""Takes a process that has imported torch to the state from which every child is forked."""

import gc
import os
import platform
import re
import signal
import sys

import torch

from . import device, toolchain
from .build import Build
from .channel import Channel, Fields
from .control import ControlResult, run_control
from .coverage import LineCoverage
from .declining import Declining
from .delivery import missing_paths
from .focus_lines import Focus
from .hosting import Host
from .isolation import StartingState
from .kernels import DeferredKernels
from .refusal import ImportFileError, UnusableTargetError
from .runner import Runner
from .settings import changed_settings, undo_blinding_settings
from .shortcuts import Shortcuts
from .triton_kernels import TritonKernels
from .user_files import run_import
from .warm_up import warm_up
from .witness import Witness

# Far above what a warm-up takes on a busy machine. It ends one that an import has made hang.
WARM_UP_LIMIT_S = 90


def run_imports(channel: Channel, setup: Fields, build: Build) -> dict[str, Host]:
    """Runs the --import files, and loads the libraries of the models. The pool limits the time of each file."""
    loaded = set(sys.modules)
    for path in setup["imports"]:
        channel.send("importing", {"file": path})
        run_import(path, setup["working_folder"])
    build.add_modules(sys.modules.keys() - loaded)
    models = {}
    for path in setup["models"]:
        channel.send("importing", {"file": path})
        host = models[os.path.basename(path)] = Host(path, setup["working_folder"])
        host.import_libraries()
    channel.send("importing", {"file": ""})
    return models


def lacks_backend(name: str) -> bool:
    return bool(name) and name not in torch.compiler.list_backends(exclude_tags=())


def check_device(name: str) -> None:
    if device.is_initialised(name):
        raise ImportFileError(f"an --import file has initialised {name}, which a forked worker then cannot use")
    if reason := device.why_unusable(name):
        raise UnusableTargetError(f"PyTorch {torch.__version__} cannot use the device {name}: {reason}")


def find_focus(setup: Fields, coverage: LineCoverage) -> tuple[list[Fields], list[str]]:
    """Its functions, and what the user should know about it."""
    if not setup["focus"] and not setup["focus_patches"]:
        return [], []
    if coverage.unavailable:
        raise UnusableTargetError(f"a focus cannot be followed here: {coverage.unavailable}")
    os.chdir(setup["working_folder"])
    focus = Focus(setup["focus"], setup["focus_patches"], setup["imports"])
    coverage.set_focus(focus.functions)
    return focus.functions, focus.notices


def prepare(channel: Channel, setup: Fields, build: Build, ignored_variables: list[str]) -> Runner:
    torch.set_num_threads(1)  # Children of a process that has done parallel work hang in GNU's OpenMP.
    compiler = toolchain.compiler_version()
    triton = TritonKernels(setup["device"])
    if setup["needs_triton"] and triton.unavailable:
        raise UnusableTargetError(f"{sys.executable} cannot run --codegen triton: {triton.unavailable}")
    codegen = "triton" if setup["needs_triton"] else "cpp"
    warms_cpp = setup["warm_inductor"] and codegen == "cpp"
    if warms_cpp and (obstacle := toolchain.compiler_obstacle()):
        raise UnusableTargetError(f"{obstacle}, or choose another --backend")
    preloads_sleef = toolchain.share_sleef()
    store = toolchain.WarmStore(setup["warm_folder"], compiler)
    # The first probe takes many seconds, and only an import can still bring a backend that is missing.
    hopeless = not setup["imports"] and lacks_backend(setup["backend"])
    if not hopeless:
        store.require_writable()
    vector_isa = toolchain.vector_isa() if compiler and not hopeless else ""
    witness = Witness(triton)
    kernels = DeferredKernels()
    shortcuts = Shortcuts()
    coverage = LineCoverage()

    # Imports come before the warm-up, so that whatever it memoises has seen them, as in a plain process.
    models = run_imports(channel, setup, build)
    undone_settings = undo_blinding_settings()
    settings = changed_settings()
    check_device(setup["device"])
    accelerated = device.is_accelerator(setup["device"])
    kernels.check_imports()
    shortcuts.yield_to_imports()
    is_users = setup["backend_is_users"] and not lacks_backend(setup["backend"])
    declining = Declining(setup["backend"] if is_users else "", setup["unsupported"], setup["device"])
    focus, notices = find_focus(setup, coverage)
    use = device.DeviceUse(setup["device"], setup["jobs"])
    state = StartingState(setup["knob_reset"], setup["knob_probe"])
    runner = Runner(
        state, witness, kernels, shortcuts, coverage, store, models, declining, use, limits_memory=not accelerated
    )
    if warms_cpp:
        kernels.rehearse(state.config.inductor_changes())
    if setup["coverage"]:
        coverage.start()
    # A compile or a backward pass touches every device that it can see.
    if setup["warm_up"] and not accelerated and not lacks_backend(setup["backend"]):
        channel.send("warming_up", {})
        signal.alarm(WARM_UP_LIMIT_S)
        warm_up(runner, inductor=setup["warm_inductor"], codegen=codegen)
        signal.alarm(0)
    state.settle()
    coverage.take()
    lines_of_focus = [line for function in focus for line in function.get("lines", ())]
    for place in coverage.take_focus():
        lines_of_focus[place]["in_warm_up"] = True
    gc.collect()
    gc.freeze()  # A child's collections then neither visit nor copy what it inherits.

    control = ControlResult()
    if setup["imports"] and not setup["warm_up"]:
        control.failure = "the warm-up did not finish"  # Nor would the control. The pool runs it without the imports.
    elif setup["control"] and not lacks_backend(setup["backend"]):
        backend = "inductor" if setup["warm_inductor"] else "aot_eager"
        with torch._inductor.config.patch(cpu_backend=codegen):
            control = run_control(backend, setup["device"] if accelerated else "cpu", witness)

    commit = torch.version.git_version if re.fullmatch("[0-9a-f]+", torch.version.git_version or "") else ""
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
        "torch_commit": commit,
        "build": build.checksum(f"{torch.__version__} {commit}"),
        "settings": settings,
        "ignored_variables": ignored_variables,
        "triton": triton.version,
        "missing_hooks": control.missing_hooks,
    }
    ready = {"info": info, "pid": os.getpid(), "control_failure": control.failure, "undone_settings": undone_settings}
    focus = [{key: value for key, value in function.items() if key != "path"} for function in focus]
    channel.send("ready", ready | {"focus": focus, "notices": notices})
    return runner
