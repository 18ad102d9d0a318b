"""Sees what the compiler does during a step, without any change to the program's text."""

from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo import convert_frame, eval_frame
from torch._dynamo.output_graph import OutputGraph
from torch._dynamo.symbolic_convert import InstructionTranslatorBase
from torch._dynamo.utils import counters
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx._lazy_graph_module import _LazyGraphModule

from .errors import shorten
from .patterns import count_fired_patterns
from .triton_kernels import TritonKernels

# A graph break is counted under its whole explanation, of which the first line names it.
MAX_COUNTER_NAME = 120


def hide_from_dynamo(function: Callable[..., object]) -> None:
    """Keeps Dynamo from compiling a function of ours that is called while a compiled program runs."""
    eval_frame.skip_code(function.__code__)


def read_counters() -> dict[str, int]:
    totals = {"fake_tensor.cache_hit": FakeTensorMode.cache_hits}
    for group, members in counters.items():
        for member, count in members.items():
            name = f"{group}.{member}".partition("\n")[0][:MAX_COUNTER_NAME]
            totals[name] = totals.get(name, 0) + int(count)
    return totals


def _without_laziness(compiled: Any) -> Any:
    """Does for a lazy graph what Dynamo would, if our wrapper did not hide it."""
    owner = getattr(compiled, "__self__", None)
    if isinstance(owner, _LazyGraphModule) and compiled.__name__ == "_lazy_forward":
        _LazyGraphModule.force_recompile(owner)
        return owner.forward
    return compiled


def _was_computed_eagerly(translator: Any) -> bool:
    """Whether the value that is about to be stored was handed to this frame on the stack, after a graph break."""
    source = translator.stack[-1].source if translator.stack else None
    return str(getattr(source, "local_name", "")).startswith("___stack")


class Witness:
    def __init__(self, triton: TritonKernels) -> None:
        self.triton = triton
        self.entered_graph = False
        self.ran_backward = False
        self.recompile_reasons: list[str] = []
        self.wraps_graphs = True  # A graph that is to be saved must stay as the backend made it.
        self.traced: set[str] | None = None  # Unless None, the variables that were assigned in a frame with a graph.
        self._assigned: tuple[object, set[str]] = (None, set())  # The graph that is being traced, and its variables.
        self._watch_graphs()
        self._watch_assignments()
        self._watch_backward()
        self._watch_recompiles()
        count_fired_patterns()

    def clear(self) -> None:
        self.triton.clear()
        self.entered_graph = False
        self.ran_backward = False
        self.recompile_reasons = []
        self._assigned = (None, set())

    def _watch_graphs(self) -> None:
        call_backend = OutputGraph.call_user_compiler

        def call_user_compiler(output: Any, *args: Any, **kwargs: Any) -> Any:
            compiled = call_backend(output, *args, **kwargs)
            if self.traced is not None and self._assigned[0] is output:
                self.traced |= self._assigned[1]
            if output.export or not self.wraps_graphs:
                return compiled
            compiled = _without_laziness(compiled)

            def enter_graph(*inputs: Any, **named: Any) -> Any:
                self.entered_graph = True
                return compiled(*inputs, **named)

            return enter_graph

        OutputGraph.call_user_compiler = call_user_compiler

    def _watch_assignments(self) -> None:
        take_step = InstructionTranslatorBase.step

        def step(translator: Any) -> Any:
            if self.traced is not None and translator.instruction_pointer is not None:
                instruction = translator.instructions[translator.instruction_pointer]
                if instruction.opname in ("STORE_FAST", "STORE_DEREF") and not _was_computed_eagerly(translator):
                    if self._assigned[0] is not translator.output:
                        self._assigned = (translator.output, set())
                    self._assigned[1].add(instruction.argval)
            return take_step(translator)

        InstructionTranslatorBase.step = step

    def _watch_backward(self) -> None:
        run_engine = torch.autograd._engine_run_backward

        def engine_run_backward(*args: Any, **kwargs: Any) -> Any:
            # AOTAutograd also runs the engine while it traces a call, but never accumulates.
            self.ran_backward |= kwargs.get("accumulate_grad", False)
            return run_engine(*args, **kwargs)

        hide_from_dynamo(engine_run_backward)
        torch.autograd._engine_run_backward = engine_run_backward

    def _watch_recompiles(self) -> None:
        find_reasons = convert_frame.get_and_maybe_log_recompilation_reasons

        def recompilation_reasons(*args: Any, **kwargs: Any) -> Any:
            reasons = find_reasons(*args, **kwargs)
            if not kwargs.get("skip_logging"):
                self.recompile_reasons += [shorten(reason).partition("\n")[0] for reason in reasons]
            return reasons

        convert_frame.get_and_maybe_log_recompilation_reasons = recompilation_reasons
