"""The values that a step of a user's model leaves, by path, ready to be recorded."""

import types
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.parameter import is_lazy

from .leaves import MAX_DEPTH, Sampled, Summary, is_plain_tensor, shortened, without_addresses
from .opening import is_plain, items_of, opened
from .scaffold import reached

# The elements that one step may show of each root. A history has a dozen steps, and its evidence 16 runs.
ELEMENTS_OF_RESULT = 1 << 17
ELEMENTS_OF_OTHER_ROOT = 1 << 16
LEAST_ELEMENTS_OF_TENSOR = 256

# An object that reaches more than this, through a logger say, is opened no further.
MAX_PATHS = 20_000

Values = dict[str, Any]


def readable(getter: Callable[[], object]) -> object:
    """A knob's getter raises once a file has used the newer way to set it."""
    try:
        return getter()
    except RuntimeError:
        return "unreadable"


def _outline(value: Any, members: Values) -> str:
    """No repr of an unknown object is kept, since it may print a tensor."""
    if isinstance(value, torch.Tensor):
        shape = "" if value.is_nested else list(value.shape)
        return f"{value.layout} {value.dtype}{shape} requires_grad={value.requires_grad}"
    if isinstance(value, (type, types.ModuleType, types.BuiltinFunctionType, types.FunctionType)):
        return value.__name__
    return str(len(members))


def _flattened(roots: Values) -> tuple[Values, dict[str, torch.Tensor]]:
    """The leaves, and the tensors that are no part of another."""
    leaves: Values = {}
    tensors = {}
    waiting: list[tuple[str, Any, tuple[Any, ...]]] = [(path, value, ()) for path, value in roots.items()]
    for path, value, above in waiting:
        is_tensor = isinstance(value, torch.Tensor)
        if is_tensor and not any(isinstance(each, torch.Tensor) for each in above):
            tensors[path] = value
        if is_plain(value):
            leaves[path] = Summary(type(value).__name__, shortened(without_addresses(value)))
        elif any(value is each for each in above):
            leaves[path] = Summary(type(value).__name__, "a cycle")
        else:
            try:
                members, opaque = opened(value), False
            except Exception:
                members, opaque = {}, True
            opaque |= is_tensor and not any(isinstance(each, torch.Tensor) for each in members.values())
            if members and (len(above) >= MAX_DEPTH or len(waiting) + len(members) > MAX_PATHS):
                members, opaque = {}, True
            is_leaf = is_tensor and is_plain_tensor(value)
            leaves[path] = value if is_leaf else Summary(type(value).__name__, _outline(value, members), opaque)
            waiting += [(path + way, member, (*above, value)) for way, member in members.items()]
    return leaves, tensors


def _within(leaves: Values, elements: int) -> Values:
    """Samples the tensors that exceed an equal share. Only their number decides it, as on the other side."""
    tensors = {path: x for path, x in leaves.items() if isinstance(x, torch.Tensor)}
    share = max(elements // max(len(tensors), 1), LEAST_ELEMENTS_OF_TENSOR)
    return leaves | {path: Sampled(x, share) for path, x in tensors.items() if x.numel() > share}


def _inputs_and_state(args: object, kwargs: object, model: object) -> list[tuple[Values, dict[str, torch.Tensor]]]:
    state = {name: x for name, x in reached(model).items() if not isinstance(x, torch.nn.Module) and not is_lazy(x)}
    return [
        _flattened({"args": args, "kwargs": kwargs}),
        _flattened({f"state{way}": value for way, value in items_of(state)}),
    ]


def _gradients(tensors: dict[str, torch.Tensor]) -> Values:
    gradients = {f"grad.{path}": x.grad for path, x in tensors.items() if x.is_leaf}
    return _within(_flattened(gradients)[0], ELEMENTS_OF_OTHER_ROOT)


def after_call(returned: Values, args: object, kwargs: object, model: object) -> Values:
    """A training step leaves gradients too."""
    shown = _within(_flattened(returned)[0], ELEMENTS_OF_RESULT)
    for leaves, tensors in _inputs_and_state(args, kwargs, model):
        shown |= _within(leaves, ELEMENTS_OF_OTHER_ROOT)
        if any(x.is_leaf and x.grad is not None for x in tensors.values()):
            shown |= _gradients(tensors)
    return shown


def after_backward(args: object, kwargs: object, model: object) -> Values:
    shown: Values = {}
    for _, tensors in _inputs_and_state(args, kwargs, model):
        shown |= _gradients(tensors)
    return shown
