"""Tells in a few milliseconds whether a call is worth compiling: see fuzz/calls/sample_supply.hpp.

It runs the call eagerly, on fake tensors, through Inductor's decompositions and functionalised. That is a forecast, and
no verdict.
"""

import contextlib
import functools
import json
import os
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._inductor.decomposition import select_decomp_table
from torch._prims_common import compute_required_storage_length
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._pytree import tree_leaves, tree_map_only

from .channel import Fields
from .filling import Filling
from .leaves import Summary, is_plain_tensor
from .modes import OperatorMode
from .open_results import OtherAnswers

Function = Callable[..., Any]
MakeArguments = Callable[[], Sequence[Any]]

# A larger result costs more to ship and to compare than it can show.
MOST_ELEMENTS = 100_000
# Only a gross error makes a call a suspect. The oracles find the others.
RELATIVE_ERROR = 0.05
ERROR_OF_LARGEST = 0.01

# By these a fake tensor declines, and Dynamo breaks the graph.
_DECLINING = ("DataDependent", "DynamicOutputShape", "Unsupported", "GuardOn")


@dataclass
class Outcome:
    values: list[Any]  # The results, the arguments afterwards, and their gradients.
    differentiable: list[int]
    error: Exception | None = None
    drew: bool = False
    breaks: bool = False  # It returns a Python value, or changes the metadata of an argument.


def _backward(results: Sequence[Any], arguments: Sequence[Any]) -> tuple[list[int], list[Any]]:
    places = [place for place, y in enumerate(results) if isinstance(y, torch.Tensor) and y.requires_grad]
    if not places:
        return [], []
    weights = [(torch.arange(y.numel()) % 5 + 1).view(y.shape).to(y.dtype) for y in (results[at] for at in places)]
    leaves = [x for x in arguments if isinstance(x, torch.Tensor) and x.requires_grad]
    return places, list(torch.autograd.grad([results[at] for at in places], leaves, weights, allow_unused=True))


def _layouts(arguments: Sequence[Any]) -> list[object]:
    return [(x.shape, x.stride()) for x in arguments if isinstance(x, torch.Tensor)]


def run(function: Function, arguments: Sequence[Any], *contexts: Any) -> Outcome:
    """The function returns a tuple of results."""
    generator = torch.default_generator
    start = generator.manual_seed(0).get_state()
    layouts = _layouts(arguments)
    try:
        with contextlib.ExitStack() as stack:
            for context in contexts:
                stack.enter_context(context)
            results = function(*arguments)
            differentiable, gradients = _backward(results, arguments)
    except Exception as error:
        return Outcome([], [], error)
    values = tree_leaves((results, list(arguments), gradients))
    breaks = layouts != _layouts(arguments) or any(isinstance(each, (int, float, torch.dtype)) for each in results)
    return Outcome(values, differentiable, drew=not torch.equal(start, generator.get_state()), breaks=breaks)


def _metadata(value: Any) -> object:
    return (value.dtype, tuple(value.shape)) if isinstance(value, torch.Tensor) else None


def same_metadata(one: Outcome, other: Outcome) -> bool:
    return [_metadata(each) for each in one.values] == [_metadata(each) for each in other.values]


def same_values(one: Outcome, other: Outcome, relative: float = 0, of_largest: float = 0) -> bool:
    def are_close(x: Any, y: Any) -> bool:
        if not isinstance(x, torch.Tensor):
            return repr(x) == repr(y)
        x, y = (each.detach().to(torch.complex128 if x.is_complex() else torch.float64) for each in (x, y))
        if x.numel() == 0 or torch.equal(x, y):
            return True
        largest = float(x.abs().nan_to_num(0, 0, 0).max())
        return bool(torch.allclose(y, x, relative, of_largest * largest, equal_nan=True))

    return same_metadata(one, other) and all(map(are_close, one.values, other.values))


def _is_within_storage(x: torch.Tensor) -> bool:
    """An operator that trusts the strides it is given can return a view of memory that is nobody's."""
    length = compute_required_storage_length(x.shape, x.stride(), int(x.storage_offset()))
    return bool(length * x.element_size() <= x.untyped_storage().nbytes())


def _is_comparable(value: Any) -> bool:
    if not isinstance(value, torch.Tensor):
        return value is None or isinstance(value, (int, float, complex, torch.dtype))
    return is_plain_tensor(value) and value.is_cpu and value.numel() <= MOST_ELEMENTS and _is_within_storage(value)


@contextlib.contextmanager
def _filled_kernels() -> Iterator[None]:
    """Deterministic mode also fills the memory that a kernel allocates for itself."""
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(False)


def is_defined(function: Function, make: MakeArguments, eager: Outcome) -> bool:
    if not all(map(_is_comparable, eager.values)):
        return False
    other = run(function, make(), _filled_kernels(), Filling(1), OtherAnswers())
    return other.error is None and same_values(eager, other, 1e-4, 1e-6)


@functools.cache
def _decompositions() -> dict[Any, Function]:
    with torch._inductor.config.patch(fallback_random=True):
        return dict(select_decomp_table())


class _Decomposing(OperatorMode):
    def apply(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # Functionalisation takes an operator that writes out of the graph before anything is decomposed.
        if op in _decompositions() and not op._schema.is_mutable and not op.is_view:
            with self:
                if (result := _decompositions()[op](*args, **kwargs)) is not NotImplemented:
                    return result
        return op(*args, **kwargs)


def _run_fake(function: Function, arguments: Sequence[Any], sizes_from_data: bool = False) -> Outcome:
    shapes = ShapeEnv(allow_scalar_outputs=False, allow_dynamic_output_shape_ops=sizes_from_data)
    mode = FakeTensorMode(shape_env=shapes)
    mode.cache_enabled = False  # Hardly a call is made twice, and the keys cost a fifth of the time.
    fakes = tree_map_only(torch.Tensor, functools.partial(mode.from_tensor, static_shapes=True), list(arguments))
    return run(function, fakes, mode, enable_python_dispatcher())


def _exceeds_bounds(eager: Outcome, fake: Outcome) -> bool:
    """Whether a size that depends on data is outside the range that the compiler would assume."""
    return any(
        size not in symbol.node.shape_env.bound_sympy(symbol.node.expr)
        for x, y in zip(eager.values, fake.values, strict=False)
        if isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor)
        for size, symbol in zip(x.shape, y.shape, strict=False)
        if isinstance(symbol, torch.SymInt)
    )


def _gist(error: Exception) -> str:
    """What the errors of one cause share."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    words = re.findall(r"\b[a-z]+\b", re.sub(r"'[^']*'|\"[^\"]*\"", "", str(error).partition("\n")[0]))
    return f"{type(error).__name__} in {os.path.basename(frame.filename)}: {' '.join(words[:5])}"


def _is_declined(error: Exception) -> bool:
    return type(error).__name__.startswith(_DECLINING) or "data-dependent" in str(error)


def _forecast(function: Function, make: MakeArguments, eager: Outcome) -> tuple[str, str]:
    fake = _run_fake(function, make())
    if eager.error is not None:
        if fake.error is not None:
            return "refused", ""
        decomposed = run(function, make(), enable_python_dispatcher(), _Decomposing())
        return "refused_late" if decomposed.error else "lost_check", _gist(eager.error)
    if fake.error is not None and _is_declined(fake.error):
        exceeds = _exceeds_bounds(eager, _run_fake(function, make(), sizes_from_data=True))
        return ("raises", "a size out of bounds") if exceeds else ("data_dependent", "")
    if fake.error is not None:
        return "raises", _gist(fake.error)
    decomposed = run(function, make(), enable_python_dispatcher(), _Decomposing())
    if decomposed.error is not None:
        return "raises", _gist(decomposed.error)
    if not same_metadata(eager, decomposed):
        return "differs", "metadata"
    if not same_values(eager, decomposed, RELATIVE_ERROR, ERROR_OF_LARGEST):
        return "differs", "values"
    if not same_metadata(eager, fake):
        return "mispredicted", ""
    # This transform refuses much that the compiler accepts, and leaves the metadata of arguments alone.
    functional = run(torch.func.functionalize(function), make())
    if same_metadata(eager, functional) and not same_values(eager, functional, RELATIVE_ERROR, ERROR_OF_LARGEST):
        return "differs", "functionalised"
    return "breaks" if eager.breaks else "valid", ""


def screening_of(function: Function, make: MakeArguments) -> Fields:
    try:
        eager = run(function, make())
        if eager.error is None and not is_defined(function, make, eager):
            return {"forecast": "undefined"}
        forecast, detail = _forecast(function, make, eager)
    except Exception:  # The arguments cannot be made, or have a dtype that cannot be compared.
        return {"forecast": "undefined"}
    return {"forecast": forecast, "detail": detail, "draws": eager.drew, "differentiable": eager.differentiable}


def screen(observe: Any, step: int, function: Function, make: MakeArguments, results: int) -> None:
    with observe(step):
        screening = {"forecast": "undefined"}
        screening = screening_of(function if results > 1 else lambda *arguments: (function(*arguments),), make)
    observe.record({"screening": Summary("json", json.dumps(screening))})
