"""Programs that Inductor's registered patterns match."""

import contextlib
import functools
import gc
import inspect
import operator
import random
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._inductor import pattern_matcher
from torch._inductor.fx_passes import joint_graph, post_grad, pre_grad
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from .channel import Fields
from .patterns import name_of_pattern, without_form
from .recording import Recording, UnspellableError, name_of_function
from .schemas import CHOICES, kind_of

# The values that a pattern leaves open are drawn until eager accepts them.
ATTEMPTS = 60
SAMPLES_OF_FORM = 2
FORMS_OF_PATTERN = 6
_SHAPES = ((4, 4), (4, 4), (2, 4, 4), (1, 4, 4), (2, 4, 4, 4), (4,))


class _Recorder(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.recording = Recording()

    def __torch_function__(self, function: Any, kinds: object, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if any(isinstance(each, torch.Tensor) for each in tree_leaves(result)):
            self.recording.add(name_of_function(function), args, kwargs or {})
            self.recording.bind(result)
        return result


class _Instance:
    """Runs the calls that a pattern's expression stands for."""

    def __init__(self, rng: random.Random) -> None:
        self.recorder = _Recorder()
        self._rng = rng
        self._shape = rng.choice(_SHAPES)
        self._made: dict[object, Any] = {}

    def value(self, expression: Any, kind: str = "tensor") -> Any:
        if isinstance(expression, (tuple, list)):
            return [self.value(each, kind.removesuffix("s")) for each in expression]
        if not isinstance(expression, pattern_matcher.PatternExpr):
            return expression
        key = getattr(expression, "name", id(expression))
        if key not in self._made:
            self._made[key] = self._evaluate(expression, kind)
        return self._made[key]

    def _evaluate(self, expression: Any, kind: str) -> Any:
        if isinstance(expression, pattern_matcher.MultiOutputPattern):
            return [self.value(each) for each in expression.outputs]
        if isinstance(expression, pattern_matcher.ListOf):
            return self._list_of(expression.pattern)
        if isinstance(expression, pattern_matcher.CallFunction):
            return self._call(expression)
        if hasattr(expression, "fns"):
            raise UnspellableError  # It takes any arguments, so the samples of its function match it.
        return self._draw(kind)

    def _list_of(self, member: Any) -> list[Any]:
        if operator.getitem in getattr(member, "fns", ()):
            return list(self.value(member.args[0]))
        return [self._evaluate(member, "tensor") for _ in range(2)]

    def _draw(self, kind: str) -> Any:
        if kind == "tensors":
            return [self._draw("tensor") for _ in range(2)]
        if kind == "tensor":
            return torch.randn(self._shape if self._rng.random() < 0.85 else self._shape[-1:])
        if kind == "ints" and self._rng.random() < 0.5:
            return self._rng.choice((self._shape, self._rng.sample(range(len(self._shape)), len(self._shape))))
        return self._rng.choice(CHOICES.get(kind, [None])[:6])

    def _call(self, expression: Any) -> Any:
        function = self._rng.choice((expression.fns[0], self._rng.choice(expression.fns)))
        if function is operator.getitem:
            return self.value(expression.args[0])[self.value(expression.args[1], "int")]
        if isinstance(function, torch._ops.OpOverloadPacket):
            function = getattr(function, function.overloads()[0])
        schema = getattr(function, "_schema", None) or getattr(torch.ops.aten, function.__name__).default._schema
        kinds = {formal.name: kind_of(formal) for formal in schema.arguments}
        args = [self.value(each, kind) for each, kind in zip(expression.args, kinds.values(), strict=False)]
        kwargs = {name: self.value(each, kinds.get(name, "")) for name, each in expression.kwargs.items()}
        with self.recorder:
            return function(*args, **kwargs)


def _from_expression(name: str, expression: Any) -> Iterator[Fields]:
    rng, found = random.Random(0), 0
    torch.manual_seed(0)
    for _ in range(ATTEMPTS):
        instance = _Instance(rng)
        with contextlib.suppress(Exception):
            instance.value(expression)
            yield {"name": f"pattern.{name}", "sample": instance.recorder.recording.sample()}
            if (found := found + 1) == SAMPLES_OF_FORM:
                return


def _from_function(function: Any, inputs: Any, scalars: dict[str, Any] | None) -> Iterator[Fields]:
    """Most of these patterns have no expression that says what its sizes are, and so come with the function itself."""
    torch.manual_seed(0)
    tensors = ((torch.randn(x.shape) if x.is_floating_point() else torch.rand(x.shape) * 2).to(x.dtype) for x in inputs)
    scalars = scalars or {}
    args = [scalars[name] if name in scalars else next(tensors) for name in inspect.signature(function).parameters]
    with _Recorder() as recorder:
        function(*args)
    yield {"name": f"pattern.{without_form(function.__name__)}", "sample": recorder.recording.sample()}


@functools.cache
def registered_patterns() -> dict[str, list[Any]]:
    """The expressions of each, by its name."""
    for passes in (pre_grad, joint_graph, post_grad):
        passes.lazy_init()
    gc.unfreeze()
    found: dict[str, list[Any]] = {}
    for entry in gc.get_objects():
        if issubclass(type(entry), pattern_matcher.PatternEntry):
            found.setdefault(name_of_pattern(entry), []).append(entry.pattern)
    return {name: sorted(found[name], key=repr) for name in sorted(found)}


def pattern_tasks() -> list[Callable[[], Iterator[Fields]]]:
    tasks = [
        functools.partial(_from_expression, name, expression)
        for name, expressions in registered_patterns().items()
        for expression in expressions[:FORMS_OF_PATTERN]
    ]
    traced = [
        tuple(getattr(each, "__dict__", {}).values()) or each for each in pattern_matcher._known_precompiled_patterns
    ]
    return [*tasks, *(functools.partial(_from_function, each[0], each[1], each[3]) for each in traced)]
