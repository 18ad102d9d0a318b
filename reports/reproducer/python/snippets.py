"""The fixed parts of a reproducer. This file is never run: reports/reproducer/snippets.hpp cuts pieces out of it.

A snippet runs from its heading to the next. Each name in capitals is replaced by text that depends on the case.
"""

# mypy: disable-error-code="func-returns-value, var-annotated"
import ctypes
import glob
import os
import signal
import sys
import tempfile
import traceback
import types
import typing

import torch

# The generated part of a script defines `run`. It takes COMPILE on the compiled side, and EAGER on the other.
run = COMPILE = EAGER = RUNS = CONDITION = SECONDS = FILE = FOLDER = GRAPH_COUNT = typing.cast(typing.Any, None)

# A script of a model also has those of harness/worker/opening.py, and one of general Python those of describing.py.
# One with Triton kernels has those of interpreting.py.
is_plain = opened = describe = interpret_triton = typing.cast(typing.Any, None)

# snippet: other_failures_exit_two
sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(2))  # Exit 1 is the bug.

# snippet: failed_guard_exits_zero
sys.excepthook = lambda *error: (
    sys.__excepthook__(*error),
    sys.exit(0 if "GuardManager check failed" in str(error[1]) else 2),
)

# snippet: empty_caches
cache = tempfile.TemporaryDirectory()
os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name

# snippet: choose_device
device = "cuda" if torch.cuda.is_available() else "cpu"
os.environ["TRITON_INTERPRET"] = "1" if device == "cpu" else "0"

# snippet: interpret_without_gpu
if device == "cpu":
    interpret_triton()

# snippet: load_sleef
for sleef in glob.glob(f"{sys.prefix}/lib/libsleef.so"):  # Without it, conda-forge's Inductor does not vectorise.
    os.environ["LD_PRELOAD"] = ctypes.CDLL(sleef, ctypes.RTLD_GLOBAL)._name


# snippet: run_file
def find_file(path: str, folder: str) -> tuple[str, str]:
    """The file and its package, which can now be imported. If the file has moved, it must be in the working folder."""
    if not os.path.exists(path):
        path = os.path.basename(path)
    elif os.path.isdir(folder):
        os.chdir(folder)
    path = os.path.abspath(path)
    root, package = os.path.dirname(path), ""
    while os.path.exists(f"{root}/__init__.py") and root != "/":
        root, package = os.path.dirname(root), f"{os.path.basename(root)}.{package}".rstrip(".")
    sys.path[:0] = [os.path.dirname(path), root, ""]
    sys.dont_write_bytecode = True
    return path, package


def run_file(name: str, path: str, package: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__, module.__package__ = path, package or None
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec"), vars(module))
    return module


# snippet: import_file
def import_file(path: str, package: str) -> None:
    name = f"{package}.{os.path.splitext(os.path.basename(path))[0]}".lstrip(".").removesuffix(".__init__")
    if package:
        __import__(package)
    while name in sys.modules and getattr(sys.modules[name], "__file__", None) != path:
        name += "_"
    if name not in sys.modules:
        run_file(name, path, package)


# snippet: one_import
import_file(*find_file(FILE, folder=FOLDER))


# snippet: plain_import
os.chdir(FOLDER if os.path.isdir(FOLDER) else ".")
sys.path[:0] = [os.path.dirname(FILE), ""]
sys.dont_write_bytecode = True
__import__("MODULE")


# snippet: load_model
def load_file(name: str = "user_model") -> types.ModuleType:
    return run_file(name, *find_file(FILE, folder=FOLDER))


# snippet: raise_errors
torch._dynamo.config.suppress_errors = False

# snippet: require_compiled
graphs, probed = GRAPH_COUNT, []  # The compiler may be off or overridden.
torch._dynamo.reset()
torch.compile(lambda x: -x, backend=lambda graph, _: probed.append(graph) or graph)(torch.ones(1))
if not (graphs and probed):
    raise RuntimeError("nothing was compiled by the backend that was asked for")

# snippet: graph_count
torch._dynamo.utils.counters["stats"]["unique_graphs"]

# snippet: require_tracing
if not isinstance(torch.jit.trace(torch.nn.Tanh(), torch.ones(1)), torch.jit.ScriptModule):
    raise RuntimeError("nothing was compiled, because TorchScript is turned off")

# snippet: run_both
eager, compiled = run(EAGER), run(COMPILE)

# snippet: stop_flushing
torch.set_flush_denormal(False)  # Or the comparison would take a denormal for zero.

# snippet: run_both_apart
with tempfile.TemporaryFile(buffering=0) as saved:
    if os.fork() == 0:  # The model's modules may keep state, so the two sides must not share a process.
        torch.save(run(EAGER), saved)
        os._exit(0)
    if os.wait()[1] != 0:
        raise RuntimeError("the eager run failed")
    saved.seek(0)
    compiled = run(COMPILE)
    eager = torch.load(saved, weights_only=False)

# snippet: run_eager
run(EAGER)

# snippet: run_eager_apart
if os.fork() == 0:  # The model's modules may keep state, so the two sides must not share a process.
    run(EAGER)
    os._exit(0)
if os.wait()[1] != 0:
    raise RuntimeError("the eager run failed")

# snippet: earlier_process
if os.fork() == 0:
    RUNS()
    os._exit(0)
os.wait()


# snippet: widened
def widened(value: object) -> torch.Tensor:
    """allclose takes neither arrays nor every dtype."""
    x = torch.as_tensor(value).cpu()
    return x if x.dtype in (torch.int64, torch.uint64) else x.to(torch.cdouble if x.is_complex() else torch.double)


# snippet: outline
def outline(find: typing.Callable[[], object]) -> object:
    """What a value is and holds, without addresses and without the digits of tensors, which rounding may change."""
    try:
        value = find()
    except (AttributeError, LookupError, TypeError):
        return "missing"
    if isinstance(value, torch.Tensor):
        return str(value.layout), value.dtype, value.is_nested or value.shape, value.requires_grad, list(opened(value))
    return repr(value) if is_plain(value) else (type(value).__name__, getattr(value, "__name__", list(opened(value))))


# snippet: check_values
if CONDITION:
    print(f"DIVERGES in WHAT: eager gives {eager!r}, compiled gives {compiled!r}")
    sys.exit(1)

# snippet: check_exception
try:
    run(COMPILE)
except Exception:
    if "ERROR_TYPE" not in (report := traceback.format_exc()):
        raise
    print("DIVERGES: only the compiled side raises", report, sep="\n")
    sys.exit(1)

# snippet: check_finishes
if os.fork() == 0:
    RUNS()
    os._exit(0)
status = os.waitstatus_to_exitcode(os.wait()[1])
run(EAGER)
if CONDITION:
    print("DIVERGES: eager finishes, and the compiled side ends with status", status)
    sys.exit(1)
sys.exit(0 if status == 0 else 2)

# snippet: alarm
signal.alarm(SECONDS)


# snippet: check_every_call
def observe(side: str, compile: typing.Any) -> object:
    calls: list[object] = []
    tensors: list[torch.Tensor] = []

    def watched(f: object) -> object:
        fn = compile(f)

        def call(*arguments: typing.Any, **keywords: object) -> object:
            calls.append({})  # It stays empty if the call raises.
            shown = {"result": fn(*arguments, **keywords), "arguments": arguments}
            calls[-1] = torch.utils._pytree.tree_map_only(torch.Tensor, lambda x: x.detach().clone(), shown)
            tensors.extend(x for x in arguments if torch.is_tensor(x) and x.is_leaf)
            tensors.extend(f.parameters() if isinstance(f, torch.nn.Module) else ())
            return shown["result"]

        return call

    run(side, watched)
    return {"calls": calls, "gradients": [x.grad for x in tensors]}


eager, compiled = observe("eager", EAGER), observe("compiled", COMPILE)
try:
    torch.testing.assert_close(compiled, eager, equal_nan=True)
except AssertionError as error:
    print("DIVERGES:", error)
    sys.exit(1)


# snippet: check_every_description
def descriptions(side: str, compile: typing.Any) -> list[str]:
    calls: list[str] = []

    def watched(f: object) -> object:
        fn = compile(f)

        def call(*arguments: object) -> object:
            calls.append("raises")
            result = fn(*arguments)
            calls[-1] = describe((result, arguments), drain=True)
            return result

        return call

    run(side, watched)
    return calls


eager, compiled = descriptions("eager", EAGER), descriptions("compiled", COMPILE)
if eager != compiled:
    print(f"DIVERGES: eager gives {eager}, compiled gives {compiled}")
    sys.exit(1)
