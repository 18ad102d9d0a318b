"""Records one eager call of a user's model as direct calls: see fuzz/locate/recording.hpp."""

import contextlib
import json
import os
import sys
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

from .channel import Fields
from .leaves import is_plain_tensor
from .modes import OperatorMode
from .recording import UnspellableError, json_number, literal, name_of_function, short_name
from .requirements import require
from .scaffold import reached

# Integers may be indices, whose number matters.
MOST_INTEGERS = 4096
MOST_RESULTS = 64
# Once so many numbers are kept, a tensor gives no more than a few.
MOST_NUMBERS = 2_000_000
FEW_NUMBERS = 13

_BACKWARD = (torch.Tensor.backward, torch.autograd.backward, torch.autograd.grad)
# What they make is data, and no computation.
_CONSTRUCTORS = (torch.tensor, torch.as_tensor, torch.asarray, torch.Tensor.new_tensor)

Call = tuple[Any, tuple[Any, ...], dict[str, Any], Any]  # A function, its arguments and its result.


def as_bytes(document: object) -> torch.Tensor:
    """Of all that a step can show, only a tensor may be of any size."""
    return torch.frombuffer(bytearray(json.dumps(document).encode()), dtype=torch.uint8)


def _layout_of(x: torch.Tensor) -> str:
    if x.is_contiguous():
        return "contiguous"
    if x.dim() == 4 and x.is_contiguous(memory_format=torch.channels_last):
        return "channels_last"
    return "transposed" if x.dim() > 1 and x.stride(-2) == 1 else "contiguous"


def _values_of(x: torch.Tensor, most: int) -> list[Any]:
    """All of its elements, or else some from all over it, with the least and the greatest."""
    flat = x.detach().resolve_conj().real.flatten()
    if not (x.is_floating_point() or x.is_complex()):
        return list(flat[: max(most, MOST_INTEGERS)].long().tolist())
    if len(flat) <= most:
        return list(flat.tolist())
    places = torch.arange(most - 2, device=x.device) * 1_000_003 % len(flat)
    flat = flat.double()
    return [float(f"{each:.5g}") for each in (*flat[places].tolist(), flat.min().item(), flat.max().item())]


def _users_line() -> str:
    frame: Any = sys._getframe()
    others = (os.path.dirname(__file__), *torch.__path__, "<")
    while frame is not None and frame.f_code.co_filename.startswith(others):
        frame = frame.f_back
    return "" if frame is None else f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


class _Beneath(OperatorMode):
    """Lists the ATen operators of a call, which stand for it if it cannot be spelled."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] = []

    def apply(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self.calls.append((op, args, kwargs, op(*args, **kwargs)))
        return self.calls[-1][-1]


class Recorder(TorchFunctionMode):  # type: ignore[misc]
    """Keeps the latest call that was made inside it. What a call that is left out makes becomes an input."""

    def __init__(self, model: object, within: str, most_values: int) -> None:
        super().__init__()
        self._modules = {id(each): name for name, each in reached(model).items() if isinstance(each, torch.nn.Module)}
        self._within = within
        self._most_values = most_values
        self._running: list[str] = [""]
        self._forget()

    def __enter__(self) -> Any:
        self._forget()
        self._hooks = [
            register_module_forward_pre_hook(self._enter_module),
            register_module_forward_hook(self._leave_module, always_call=True),
        ]
        return super().__enter__()

    def __exit__(self, *error: object) -> None:
        for hook in self._hooks:
            hook.remove()
        super().__exit__(*error)

    def shown(self) -> dict[str, object]:
        return {"recording": as_bytes({"calls": self._calls, "values": self._values, "callers": self._callers})}

    def _forget(self) -> None:
        self._calls: list[Fields] = []
        self._values: Fields = {}
        self._callers: dict[str, str] = {}
        self._names = WeakIdKeyDictionary()
        self._numbers = 0
        self._backward_passes = 0

    def _enter_module(self, module: object, _: object) -> None:
        self._running.append(self._modules.get(id(module), self._running[-1]))
        if self._running[-1] not in self._running[:-1]:
            self._callers.setdefault(self._running[-1], self._running[-2])

    def _leave_module(self, *_: object) -> None:
        self._running.pop()

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        self._backward_passes += function in _BACKWARD
        is_within = not self._within or self._within in self._running
        if function in _BACKWARD or function in _CONSTRUCTORS or not is_within:
            return function(*args, **kwargs)
        generator = torch.get_rng_state()
        # The operands are noted first, since the call may write to them.
        statement = self._statement(function, args, kwargs)
        with _Beneath() as beneath:
            result = function(*args, **kwargs)
        draws = not torch.equal(generator, torch.get_rng_state())
        if beneath.calls and not self._add(statement, result, draws):
            for op, operands, keywords, made in beneath.calls:
                self._add(self._statement(op, operands, keywords), made, draws)
        return result

    def _statement(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Fields | None:
        with contextlib.suppress(UnspellableError, LookupError):
            name = name_of_function(function)
            require(name)
            operands = [self._operand(each) for each in (*args, *kwargs.values())]
            return {"op": name, "operands": operands, "keywords": list(kwargs)}
        return None

    def _add(self, statement: Fields | None, result: Any, draws: bool) -> bool:
        is_unpacked = isinstance(result, (tuple, list)) and 2 <= len(result) <= MOST_RESULTS
        results = list(result) if is_unpacked else [result]
        tensors = [each for each in results if each is not None]
        if statement is None or not tensors or not all(map(_can_be_data, tensors)):
            return False
        self._calls.append(
            {
                "statement": statement | {"results": list(map(self._bind, results)), "draws": draws},
                "module": self._running[-1],
                "line": _users_line(),
                "backward_passes": self._backward_passes,
            }
        )
        return True

    def _operand(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return {"ref": self._name_of(value)}
        if isinstance(value, (tuple, list)) and any(isinstance(each, torch.Tensor) for each in tree_leaves(value)):
            return {"refs": [self._name_of(each) for each in value]}
        return literal(value)

    def _name_of(self, x: Any) -> str:
        if x is None:
            return self._bind(x)
        if not _can_be_data(x):
            raise UnspellableError
        name = self._names.get(x)
        if name is None or self._values[name]["tensor"]["requires_grad"] != x.requires_grad:
            name = self._bind(x)
        # A case has no place for the model's own no_grad, so what is read under it is another input.
        return self._bind(x.detach()) if x.requires_grad and not torch.is_grad_enabled() else str(name)

    def _bind(self, x: Any) -> str:
        name = f"v{len(self._values)}"
        self._values[name] = None
        if x is not None:
            values = _values_of(x, self._most_values if self._numbers < MOST_NUMBERS else FEW_NUMBERS)
            self._numbers += len(values)
            spec = {"dtype": short_name(x.dtype), "shape": x.shape, "layout": _layout_of(x)}
            spec |= {"values": list(map(json_number, values)) or [0], "requires_grad": x.requires_grad}
            self._values[name], self._names[x] = {"tensor": spec}, name
        return name


def _can_be_data(x: object) -> bool:
    return isinstance(x, torch.Tensor) and is_plain_tensor(x) and not x.is_meta
