"""What the target says of its functions' parameters, and the values to try for each type of parameter."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import torch
from torch._inductor.decomposition import decompositions
from torch._inductor.lowering import lowerings

from .channel import Fields
from .modes import is_composite
from .recording import function_named, literal

_INTS = [2, 1, 0, -1, 3, -2, 5]
_FLOATS = [0.5, 2.0, 0.0, 1.0, -0.5, 0.125, 3.0, 1e-3, float("inf")]
_DTYPES = "float64 float16 int64 bfloat16 complex64 float32 int32 uint8 bool int8 float8_e4m3fn uint16"

# The likeliest to change a result come first. A string takes the values that samples give a parameter of its name.
CHOICES: dict[str, list[Any]] = {
    "int": _INTS,
    "float": _FLOATS,
    "number": [2, *_FLOATS, 0, 1, -1, 3, True, 1 + 2j],
    "bool": [True, False],
    "ints": [(2,), (2, 2), (2, 2, 2), (1,), (1, 1), (1, 1, 1), (0,), (-1,), (0, 1), (2, 1), (2, 3), (3,), (4, 2), ()],
    "floats": [(2.0,), (2.0, 0.5), (1.5, 1.5), (2.0, 1.0, 0.5)],
    "bools": [(1, 1), (1, 0), (1, 1, 1), (1, 0, 1), (0, 1, 0)],
    "dtype": [getattr(torch, name) for name in _DTYPES.split()],
    "memory_format": [torch.channels_last, torch.contiguous_format, torch.preserve_format],
}

_SCHEMA_TYPES = {
    "Tensor": "tensor",
    "List[Tensor]": "tensors",
    "List[Optional[Tensor]]": "tensors",
    "int": "int",
    "SymInt": "int",
    "float": "float",
    "number": "number",
    "bool": "bool",
    "List[int]": "ints",
    "List[SymInt]": "ints",
    "List[float]": "floats",
    "List[number]": "floats",
    "List[bool]": "bools",
    "ScalarType": "dtype",
    "MemoryFormat": "memory_format",
}

# They say where a tensor lives or how it is copied, and have one value that a case can use.
_FIXED = ("pin_memory", "non_blocking", "requires_grad", "sparse", "sparse_grad", "cudnn_enable", "capturable")


def encoded_choices() -> dict[str, list[Any]]:
    return {kind: [literal(each) for each in values] for kind, values in CHOICES.items()}


def kind_of(formal: Any) -> str:
    """The key of a schema's argument in CHOICES, or "tensor", "tensors" or "str NAME". Empty if it takes no values."""
    text = re.sub(r"^Optional\[(.*)\]$", r"\1", str(formal.real_type))
    return "" if formal.name in _FIXED else f"str {formal.name}" if text == "str" else _SCHEMA_TYPES.get(text, "")


def aten_operators() -> Iterator[Any]:
    for name in sorted(torch._C._dispatch_get_all_op_names()):
        if name.startswith("aten::"):
            packet, _, overload = name.removeprefix("aten::").partition(".")
            yield getattr(getattr(torch.ops.aten, packet), overload or "default")


def _public_name(op: Any) -> str:
    name = op.overloadpacket.__name__
    module, _, rest = name.partition("_")
    for owner, prefix, own in (
        (torch.Tensor, "Tensor", name),
        (torch, "torch", name),
        *((getattr(torch, module), f"torch.{module}", rest) for each in ("linalg", "fft", "special") if each == module),
    ):
        if inspect.isbuiltin(found := getattr(owner, own, None)) or inspect.ismethoddescriptor(found):
            return f"{prefix}.{own}"
    return ""


def _of_schema(op: Any) -> Fields:
    parameters = [
        {
            "name": formal.name,
            "kind": kind_of(formal),
            "optional": formal.has_default_value(),
            "nullable": str(formal.type).startswith("Optional"),
            "keyword_only": formal.kwarg_only,
        }
        for formal in op._schema.arguments
    ]
    pointwise, view = torch.Tag.pointwise in op.tags, op.is_view or torch.Tag.inplace_view in op.tags
    traits = {"composite": is_composite(op), "pointwise": pointwise, "view": view}
    lowered = op in lowerings and not hasattr(lowerings[op], "_is_fallback_handler")
    traits |= {"decomposed": op in decompositions, "lowered": lowered}
    return {"public_name": _public_name(op), "parameters": parameters} | traits


def _kind_of_parameter(parameter: inspect.Parameter) -> str:
    text = f"{parameter.annotation} {type(parameter.default).__name__}"
    for word, kind in (("Tensor", "tensor"), ("dtype", "dtype"), ("bool", "bool"), ("float", "float"), ("int", "int")):
        if re.search(rf"\b{word}\b", text, re.IGNORECASE):
            return "" if parameter.name in _FIXED else kind
    return f"str {parameter.name}" if "str" in text else ""


def _of_signature(function: Any) -> Fields:
    parameters = [
        {
            "name": each.name,
            "kind": _kind_of_parameter(each),
            "optional": each.default is not each.empty,
            "nullable": each.default is None,
            "keyword_only": each.kind is each.KEYWORD_ONLY,
        }
        for each in inspect.signature(function).parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    return {"parameters": parameters}


def describe_function(name: str, first_operator: str = "") -> Fields:
    """A function that is written in C has the parameters of the ATen operator that it calls first."""
    function = function_named(name)
    if isinstance(function, torch._ops.OpOverload):
        return _of_schema(function)
    if inspect.isfunction(function) or inspect.isclass(function):
        return _of_signature(function)
    return _of_schema(function_named(first_operator)) if first_operator else {}
