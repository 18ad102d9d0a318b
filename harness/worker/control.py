"""The control: before any case runs, a trivial program must really compile, and agree with eager.

It runs in a child of the fork server, and only on PyTorch's own backends. The backend under test is never called, so
one that is wrong still gets its findings, and a fault that shows only once is not used up.
"""

import dataclasses
import functools
import json
import os
import signal
import tempfile
from collections.abc import Callable
from typing import Any

import torch

from .errors import describe_error
from .refusal import UnusableTargetError
from .witness import Witness, read_counters

# The control takes seconds. The limit leaves room for a busy machine and a device's first compile.
TIME_LIMIT_S = 300

# Either may pass, so that a bug in one operator is left for a case to find.
_PROGRAMS: tuple[Callable[[Any], Any], ...] = (lambda x: x * x, lambda x: -x)

# What blame reads and sets in order to find the layer at fault: see fuzz/blame/.
_CACHE_COUNTERS = (
    *("inductor.fxgraph_cache_miss", "inductor.fxgraph_cache_hit"),
    *("aot_autograd.autograd_cache_miss", "aot_autograd.autograd_cache_hit"),
)
_SWITCHES = (
    *("_dynamo.config.fake_tensor_cache_enabled", "_dynamo.config.automatic_dynamic_shapes"),
    *("_functorch.config.enable_autograd_cache", "_inductor.config.fx_graph_cache", "_inductor.config.cpp.simdlen"),
)
_BISECTOR_HOOK = "_inductor.compiler_bisector.CompilerBisector.disable_subsystem"


@dataclasses.dataclass
class ControlResult:
    bypassed: bool = False  # torch.compile does not run what the given backend returns.
    failure: str = ""
    missing_hooks: list[str] = dataclasses.field(default_factory=list)


def _find(dotted_name: str) -> Any:
    """The attribute of torch, or Ellipsis if there is none."""
    return functools.reduce(lambda owner, name: getattr(owner, name, ...), dotted_name.split("."), torch)


def _check_dynamo(witness: Witness, result: ControlResult) -> None:
    graphs = []

    def backend(graph: Any, example_inputs: object) -> Any:
        graphs.append(graph)
        return graph.forward

    compiled = torch.compile(lambda x: x.clone(), backend=backend)
    witness.clear()
    compiled(torch.ones(2))
    result.bypassed = not (graphs and witness.entered_graph)
    with torch.enable_grad():
        compiled(torch.ones((), requires_grad=True)).backward()
    seen = {
        "the counter stats.unique_graphs": "stats.unique_graphs" in read_counters(),
        "the reasons for a recompilation": bool(witness.recompile_reasons),
        "the start of a backward pass": witness.ran_backward,
    }
    result.missing_hooks += [name for name, is_seen in seen.items() if not is_seen]
    result.missing_hooks += [f"torch.{name}" for name in _SWITCHES if _find(name) is ...]


def _failure_of(program: Callable[[Any], Any], backend: str, device: str, witness: Witness) -> str:
    x = torch.arange(1.0, 38.0, device=device)  # It fills several vectors, and leaves a tail.
    witness.clear()
    try:
        agrees = torch.equal(torch.compile(program, backend=backend)(x), program(x))
    except Exception as error:
        return "raises {type}: {message}".format_map(describe_error(error))
    if not witness.entered_graph:
        return "is not compiled"
    return "" if agrees else "gives a wrong result"


def _check_backend(backend: str, device: str, witness: Witness, result: ControlResult) -> None:
    parts: list[object] = []
    if (bisector := _find(_BISECTOR_HOOK.rpartition(".")[0])) is not ...:
        bisector.disable_subsystem = lambda *part, **_: parts.append(part)
    for program in _PROGRAMS:
        result.failure = _failure_of(program, backend, device, witness)
        if not result.failure:
            break
    if backend == "inductor" and not result.failure:
        torch._dynamo.reset()
        _failure_of(program, backend, device, witness)  # This time the graph caches should answer.
        counters = read_counters()
        result.missing_hooks += [f"the counter {name}" for name in _CACHE_COUNTERS if not counters.get(name)]
        result.missing_hooks += [] if parts else [f"torch.{_BISECTOR_HOOK}"]


def _run(backend: str, device: str, witness: Witness) -> ControlResult:
    result = ControlResult()
    try:
        _check_dynamo(witness, result)
        _check_backend(backend, device, witness, result)
    except Exception as error:
        result.failure = "raises {type}: {message}".format_map(describe_error(error))
    return result


def run_control(backend: str, device: str, witness: Witness) -> ControlResult:
    """Raises UnusableTargetError if nothing would be compiled. Any other failure may be an import's fault."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as report:
        if (child := os.fork()) == 0:
            try:
                signal.alarm(TIME_LIMIT_S)
                os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder
                json.dump(dataclasses.asdict(_run(backend, device, witness)), report)
                report.flush()
            finally:
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        report.seek(0)
        text = report.read()
    ending = "does not finish" if status == -signal.SIGALRM else f"ends Python with status {status}"
    result = ControlResult(**json.loads(text)) if text else ControlResult(failure=ending)
    if result.bypassed:
        raise UnusableTargetError(
            "torch.compile does not run a trivial program through the backend that it is given, so nothing would be "
            "tested. Something has turned the compiler off, such as torch.compiler.set_stance in an --import file, "
            "or this PyTorch no longer calls OutputGraph.call_user_compiler"
        )
    if result.failure:
        result.failure = f"on the backend {backend}, a trivial program {result.failure}"
    return result
