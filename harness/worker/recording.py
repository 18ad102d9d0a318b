"""Turns calls of PyTorch's functions into the JSON of a sample, and runs that: see corpus/calls/catalogue.hpp."""

import copy
import functools
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .channel import Fields
from .leaves import is_plain_tensor

MOST_ELEMENTS = 4096
# A longer list of floats is cut to a prime length and repeated. Integers may be indices, so they are all kept.
MOST_FLOATS = 75
REPEATED_FLOATS = 29
MOST_INTEGERS = 300
MOST_IN_LIST = 8
# A longer sequence of results is bound to one name.
MOST_RESULTS = 8

MODULE_CALL = "torch.nn.Module.__call__"


class UnspellableError(Exception):
    """A case has no way to write this value or this function."""


def json_number(value: float | None) -> Any:
    return {"float": str(value)} if isinstance(value, float) and not math.isfinite(value) else value


def short_name(constant: object) -> str:
    return str(constant).removeprefix("torch.")


def literal(value: Any) -> Any:
    """The JSON of an operand that is no tensor."""
    if value is None or (isinstance(value, (int, float)) and (isinstance(value, float) or abs(value) < 2**63)):
        return json_number(value)
    if isinstance(value, complex):
        return {"complex": {"real": value.real, "imag": value.imag}}
    if isinstance(value, (str, torch.device)) and re.fullmatch(r"[\w,> -]*", str(value), re.ASCII):
        return {"word": str(value)}
    if isinstance(value, torch.dtype):
        return {"dtype": short_name(value)}
    if isinstance(value, (torch.memory_format, torch.layout)):
        return {"constant": short_name(value)}
    if isinstance(value, (tuple, list)) and all(isinstance(each, int) for each in value):
        return {"ints": [int(each) for each in value]}
    if isinstance(value, (tuple, list)) and all(isinstance(x, (int, float)) and math.isfinite(x) for x in value):
        return {"floats": [float(each) for each in value]}
    raise UnspellableError


def _spec_of(x: torch.Tensor) -> Fields:
    is_inexact = x.is_floating_point() or x.is_complex()
    if not is_plain_tensor(x) or not x.is_cpu or x.numel() > (MOST_ELEMENTS if is_inexact else MOST_INTEGERS):
        raise UnspellableError
    flat = x.detach().resolve_conj().real.flatten()
    kept = flat if len(flat) <= MOST_FLOATS else flat[:REPEATED_FLOATS]
    values = [float(f"{each:.3g}") for each in kept.tolist()] if is_inexact else flat.long().tolist()
    return {"tensor": {"dtype": short_name(x.dtype), "shape": x.shape, "values": list(map(json_number, values)) or [0]}}


def _tensor_of(spec: Fields) -> torch.Tensor:
    dtype, count = getattr(torch, spec["dtype"]), math.prod(spec["shape"])
    is_inexact = dtype.is_floating_point or dtype.is_complex
    values = torch.tensor([_value_of(each, {}) for each in spec["values"]], dtype=torch.float64 if is_inexact else None)
    if dtype.is_complex:
        values = torch.complex(values, values.roll(-1))
    x = values.repeat(count // len(values) + 1)[:count].view(spec["shape"]).to(dtype, copy=True)
    return x.requires_grad_(spec.get("requires_grad", False))


def _value_of(operand: Any, variables: dict[str, Any]) -> Any:
    if not isinstance(operand, dict):
        return operand
    readers: dict[str, Callable[[Any], Any]] = {
        "ref": variables.__getitem__,
        "refs": lambda names: [variables[name] for name in names],
        "tensor": _tensor_of,
        "float": float,
        "complex": lambda parts: complex(**parts),
        "word": str,
        "dtype": functools.partial(getattr, torch),
        "constant": functools.partial(getattr, torch),
        "ints": tuple,
        "floats": tuple,
    }
    ((tag, held),) = operand.items()
    return readers[tag](held)


def name_of_function(function: Any) -> str:
    """As a statement spells it."""
    if isinstance(function, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
        return f"torch.ops.{function}"
    name = torch.overrides.resolve_name(function)
    own_name = getattr(function, "__name__", "")
    if name is None and getattr(torch, own_name, None) is function:
        name = f"torch.{own_name}"
    if name is None or name.endswith(("__get__", "__set__")):
        raise UnspellableError
    return str(name).replace("torch.Tensor.", "Tensor.").replace("torch.functional.", "torch.")


def function_named(name: str) -> Any:
    return operator.attrgetter(name.removeprefix("torch."))(torch)


def literals(args: Sequence[Any], kwargs: dict[str, Any]) -> Fields:
    return {"operands": [literal(each) for each in (*args, *kwargs.values())], "keywords": list(kwargs)}


class Recording:
    """A tensor that no recorded call has made becomes a parameter."""

    def __init__(self) -> None:
        self._names: dict[int, tuple[str, Any]] = {}  # Holds each value too, so that no other takes its id.
        self._parameters: list[str] = []
        self._arguments: list[Any] = []
        self.body: list[Fields] = []

    def _name_of(self, x: Any) -> str:
        if x is None or id(x) not in self._names:
            self._arguments.append(None if x is None else _spec_of(x))
            self._parameters.append(f"x{len(self._parameters)}")
            self._names[id(x)] = (self._parameters[-1], x)
        return self._names[id(x)][0]

    def _operand(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return {"ref": self._name_of(value)}
        if isinstance(value, (tuple, list)) and any(isinstance(each, torch.Tensor) for each in value):
            if len(value) > MOST_IN_LIST or not all(each is None or isinstance(each, torch.Tensor) for each in value):
                raise UnspellableError
            return {"refs": [self._name_of(each) for each in value]}
        return literal(value)

    def add(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        """Before the call, which may write to its operands."""
        operands = [self._operand(each) for each in (*args, *kwargs.values())]
        self.body.append({"results": [], "op": name, "operands": operands, "keywords": list(kwargs)})

    def bind(self, result: Any) -> None:
        is_unpacked = isinstance(result, (tuple, list)) and 2 <= len(result) <= MOST_RESULTS
        for each in result if is_unpacked else () if result is None else (result,):
            name = f"v{sum(len(statement['results']) for statement in self.body)}"
            self.body[-1]["results"].append(name)
            self._names[id(each)] = (name, each)

    def sample(self, role: str = "seed") -> Fields:
        """It returns what the last call gives, or else what that call may have written to."""
        results = self.body[-1]["results"] or self._parameters[:1]
        if not results:
            raise UnspellableError
        main = {"name": "f", "parameters": self._parameters, "body": self.body, "results": list(results)}
        return {"role": role, "program": {"main": main}, "arguments": self._arguments}


def copy_of(sample: Fields, role: str) -> Fields:
    return copy.deepcopy(sample) | {"role": role}


def operands_of(sample: Fields) -> tuple[list[Any], dict[str, Any]]:
    """Those of the sample's first call, by position and by keyword."""
    main = sample["program"]["main"]
    arguments = [_value_of(each, {}) for each in sample["arguments"]]
    return _operands_of(main["body"][0], dict(zip(main["parameters"], arguments, strict=True)))


def _operands_of(statement: Fields, variables: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    values = [_value_of(each, variables) for each in statement["operands"]]
    count = len(values) - len(statement["keywords"])
    return values[:count], dict(zip(statement["keywords"], values[count:], strict=True))


def runnable(sample: Fields) -> tuple[Callable[..., Any], Callable[[], list[Any]]]:
    """The sample's function, which returns a tuple, and one that makes its arguments."""
    main = sample["program"]["main"]

    def function(*arguments: Any) -> tuple[Any, ...]:
        variables = dict(zip(main["parameters"], arguments, strict=True))
        for statement in main["body"]:
            args, kwargs = _operands_of(statement, variables)
            result = function_named(statement["op"])(*args, **kwargs)
            if names := statement["results"]:
                variables.update(zip(names, result if len(names) > 1 else (result,), strict=True))
        return tuple(variables[name] for name in main["results"])

    return function, lambda: [_value_of(each, {}) for each in sample["arguments"]]
