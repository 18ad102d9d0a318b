"""Samples from the tables that PyTorch's own tests use: op_db, module_db and optim_db, with their error inputs."""

import collections
import contextlib
import functools
import importlib
import itertools
import random
import re
import sys
import types
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from .channel import Fields
from .modes import COMPOSITE, OperatorMode, is_composite
from .recording import MODULE_CALL, Recording, UnspellableError, literals, name_of_function

Task = Callable[[], Iterator[Fields]]

# Of one entry of a table, so many samples are read, and so many of those are run.
SAMPLES_READ = 200
SAMPLES_RUN = 16
# What one entry gives a function, and what all give to a function that they only call on their way.
MOST_OWN_SAMPLES = 8
MOST_PASSING_SAMPLES = 3

_DTYPES = (torch.float32, torch.int64, torch.complex64, torch.bool, torch.float64, torch.bfloat16, torch.int32)


def _table(module: str, pattern: str) -> list[Any]:
    """Empty if this PyTorch cannot give it. The tables import a package for tests that they make no use of here."""
    stand_in = types.ModuleType("expecttest")
    vars(stand_in).update(TestCase=unittest.TestCase, ACCEPT=False)
    sys.modules.setdefault("expecttest", stand_in)
    with contextlib.suppress(Exception):
        tables = vars(importlib.import_module(f"torch.testing._internal.{module}"))
        return [entry for name in tables if re.fullmatch(pattern, name) for entry in tables[name]]
    return []


class _Collector:
    """Keeps a few samples of each function, which differ in more than their tensors' sizes and elements."""

    def __init__(self) -> None:
        self.lines: list[Fields] = []
        self.first_operators: list[str] = []  # Those that the latest public function has called, the first first.
        self._forms: dict[str, set[str]] = collections.defaultdict(set)
        self._own: collections.Counter[str] = collections.Counter()

    def begin_entry(self) -> None:
        self._own.clear()

    def record(self, function: Any, args: Any, kwargs: Any, call: Callable[[], Any], is_own: bool) -> Any:
        try:
            name = name_of_function(function)
            form = repr(tree_map_only(torch.Tensor, lambda x: (x.dim(), x.dtype, x.numel() < 2), (args, kwargs)))
            is_full = self._own[name] >= MOST_OWN_SAMPLES if is_own else len(self._forms[name]) >= MOST_PASSING_SAMPLES
            if is_full or form in self._forms[name]:
                raise UnspellableError
            recording = Recording()
            recording.add(name, args, kwargs)
        except UnspellableError:
            return call()
        self._forms[name].add(form)
        self._own[name] += 1
        line: Fields = {"name": name}
        role = "invalid"
        called = len(self.first_operators)
        try:
            result = call()
            recording.bind(result)
            role = "seed"
            return result
        finally:
            if role == "invalid":
                recording.bind(0)
            with contextlib.suppress(UnspellableError):
                below = self.first_operators[called:]
                self.lines.append(line | {"sample": recording.sample(role), "below": below[:1], "steps": len(below)})


class _PublicCalls(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, collector: _Collector) -> None:
        super().__init__()
        self._collector = collector

    def __torch_function__(self, function: Any, kinds: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        return self._collector.record(function, args, kwargs, lambda: function(*args, **kwargs), is_own=True)


class _AtenCalls(OperatorMode):
    """In inference mode it sees composite operators too, and then the operators that they are made of."""

    def __init__(self, collector: _Collector, owns_outermost: bool) -> None:
        super().__init__()
        self._collector = collector
        self._is_own = owns_outermost

    def apply(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def call() -> Any:
            self._collector.first_operators.append(name_of_function(op))
            if not is_composite(op):
                return op(*args, **kwargs)
            with _AtenCalls(self._collector, owns_outermost=False):
                return op._op_dk(COMPOSITE, *args, **kwargs)

        with torch._C.DisableTorchFunction():
            return self._collector.record(op, args, kwargs, call, self._is_own or "backward" in op.name())


def _detached(sample: Any, requires_grad: bool = False) -> Any:
    def fresh(x: torch.Tensor) -> torch.Tensor:
        return x.detach().clone().requires_grad_(requires_grad and x.requires_grad)

    return tree_map_only(torch.Tensor, fresh, ((sample.input, *sample.args), dict(sample.kwargs)))


def _watch(collector: _Collector, function: Any, sample: Any, **more: Any) -> Any:
    collector.first_operators.clear()
    with contextlib.suppress(Exception), torch.inference_mode():
        args, kwargs = _detached(sample)
        with _PublicCalls(collector), _AtenCalls(collector, owns_outermost=True):
            return function(*args, **kwargs, **more)
    return None


def _watch_backward(collector: _Collector, function: Any, sample: Any) -> None:
    with contextlib.suppress(Exception):
        args, kwargs = _detached(sample, requires_grad=True)
        with _AtenCalls(collector, owns_outermost=False):
            outputs = [y for y in tree_leaves(function(*args, **kwargs)) if getattr(y, "requires_grad", False)]
        weights = [torch.randn_like(y) for y in outputs]
        with _AtenCalls(collector, owns_outermost=False):
            torch.autograd.backward(outputs, weights)


def _some(samples: Any, count: int) -> list[Any]:
    read: list[Any] = []
    with contextlib.suppress(Exception):
        read.extend(itertools.islice(samples(), SAMPLES_READ))
    return random.Random(0).sample(read, min(count, len(read)))


def _operator_samples(collector: _Collector, entry: Any) -> Iterator[Fields]:
    collector.begin_entry()
    torch.manual_seed(0)
    dtype = next((each for each in _DTYPES if each in entry.supported_dtypes("cpu")), None)
    differentiable = entry.supports_autograd and dtype is torch.float32
    more = {"num_input_tensors": [2]} if entry.name.startswith("_foreach") else {}
    samples = _some(lambda: entry.sample_inputs("cpu", dtype, requires_grad=differentiable, **more), SAMPLES_RUN)
    for number, sample in enumerate(samples):
        result = _watch(collector, entry.op, sample)
        if differentiable:
            _watch_backward(collector, entry.op, sample)
        for variant in filter(None, (entry.method_variant, entry.inplace_variant) if number < 3 else ()):
            _watch(collector, variant, sample)
        if number == 0 and entry.supports_out and isinstance(result, torch.Tensor):
            _watch(collector, entry.op, sample, out=torch.zeros_like(result))
    collector.begin_entry()
    for error in _some(lambda: entry.error_inputs("cpu"), MOST_PASSING_SAMPLES):
        with contextlib.suppress(Exception), _PublicCalls(collector):
            args, kwargs = error.sample_input.input, error.sample_input.kwargs
            entry.op(args, *error.sample_input.args, **kwargs)
    yield from collector.lines
    collector.lines.clear()


def _module_sample(kind: type, given: Any) -> Fields:
    args, kwargs = given.constructor_input.args, given.constructor_input.kwargs
    kwargs = {name: each for name, each in kwargs.items() if name not in ("device", "dtype")}
    layer = {"type": f"torch.nn.{kind.__name__}"} | literals(args, kwargs)
    recording = Recording()
    recording.add(MODULE_CALL, given.forward_input.args, given.forward_input.kwargs)
    recording.body[0]["operands"].insert(0, {"ref": "s0"})
    result = kind(*args, **kwargs)(*given.forward_input.args, **given.forward_input.kwargs)
    recording.bind(result)
    sample = recording.sample()
    sample["program"]["slots"] = [{"name": "s0", "place": "submodule", "initial": {"layer": layer}}]
    first = result[0] if isinstance(result, tuple) else result
    return sample | {"screening": {"forecast": "valid", "differentiable": [0] if first.requires_grad else []}}


def _module_samples(entry: Any) -> Iterator[Fields]:
    kind = entry.module_cls
    torch.manual_seed(0)
    for given in _some(lambda: entry.module_inputs_func(entry, "cpu", torch.float32, False, True), SAMPLES_RUN):
        with contextlib.suppress(Exception):
            if getattr(torch.nn, kind.__name__) is kind and not entry.is_lazy:
                yield {"name": f"torch.nn.{kind.__name__}", "sample": _module_sample(kind, given)}


def _optimizer_samples(entry: Any) -> Iterator[Fields]:
    if entry.step_requires_closure or entry.only_supports_sparse_grads:
        return
    name = f"torch.optim.{entry.optim_cls.__name__}"
    torch.manual_seed(0)
    ways = [{}, *({way: True} for way in ("foreach", "fused") if way in entry.supported_impls)]
    for given, way in itertools.product(entry.optim_inputs_func(device="cpu"), ways):
        with contextlib.suppress(UnspellableError):
            recording = Recording()
            tensors = [[torch.randn(shape) for shape in ((3, 5), (4, 2))] for _ in range(2)]
            recording.add(name, tensors, given.kwargs | way)
            recording.bind([None, None])
            yield {"name": name, "sample": recording.sample() | {"screening": {"forecast": "valid"}}}


def table_tasks() -> list[Task]:
    collector = _Collector()
    operators = _table("common_methods_invocations", "(foreach_.*_)?op_db")
    return [
        *(functools.partial(_operator_samples, collector, each) for each in operators),
        *(functools.partial(_module_samples, each) for each in _table("common_modules", "module_db")),
        *(functools.partial(_optimizer_samples, each) for each in _table("common_optimizers", "optim_db")),
    ]
