"""Lists and plants the faults of `bench mutants`. It runs in the target's interpreter.

A fault is named KIND/PLACE/CHANGE. `print_faults` gives each name with the reason why no program can show it, or with
"". A copy of this file that ends in a call of `plant` is a file for --import.
"""

import dis
import functools
import inspect
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._dynamo.guards import GuardBuilder
from torch._dynamo.variables import BuiltinVariable, ConstantVariable, ListVariable, TupleVariable
from torch._functorch._aot_autograd.autograd_cache import AOTAutogradCacheDetails
from torch._inductor import decomposition, ir, lowering, utils
from torch._inductor.codecache import FxGraphHashDetails
from torch._inductor.codegen.common import pointwise_overrides_data
from torch._inductor.codegen.cpp import CppOverrides, CppVecOverrides
from torch._inductor.virtualized import ops

OFF = "off"
FACTOR = 1.01
KERNELS: dict[str, Any] = {"scalar": CppOverrides, "vector": CppVecOverrides}
KEYS: dict[str, Any] = {"fx": FxGraphHashDetails, "aot": AOTAutogradCacheDetails}
PLACEMENT = {"layout", "device", "pin_memory", "memory_format", "non_blocking", "generator"}
ELSEWHERE = re.compile("cuda|cudnn|miopen|mps|xpu|triton|dtensor|fsdp|ddp|comms|rank|system_info|torch_version", re.I)
# Fields of a key that are for logs or for telling users apart, or that choose among programs with the same results.
TUNING = re.compile("provenance|_tag|precompile|budget|estimator|sac_context|hint|partitioner|fusion|codegen_configs")
DISPATCHERS = ("call_function", "call_method", "call_obj_hasattr")
COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
AUTOGRAD = torch._C.DispatchKey.Autograd

Function = Callable[..., Any]
Listing = Iterator[tuple[str, str]]


def tables() -> dict[str, dict[Any, Function]]:
    return {"lowering": lowering.lowerings, "decomposition": decomposition.decompositions}


def why_unreached(op: Any, table: str) -> str:
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, op.name())
    if not torch._C._dispatch_has_kernel(op.name()) or not any(
        map(has_kernel, ("CPU", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional"))
    ):
        return "it has no kernel of its own for the CPU"
    if op._schema.is_mutable or has_kernel(COMPOSITE.name) or op.py_kernels.keys() & {COMPOSITE, AUTOGRAD}:
        return "another operator takes its place before the table is asked"
    if not any("Tensor" in str(each.type) for each in op._schema.returns[:1]):
        return "it gives no tensor that could be off"
    formula = decomposition.decompositions.get(op) if table == "lowering" else None
    may_decline = "NotImplemented" in getattr(
        getattr(formula and inspect.unwrap(formula), "__code__", None), "co_names", ()
    )
    return "it is decomposed first" if formula and not may_decline else ""


def is_ignored(entry: Function, parameter: str) -> bool:
    code = getattr(inspect.unwrap(entry), "__code__", None)
    if code is None or parameter not in code.co_varnames or parameter in code.co_cellvars:
        return False
    reads = (each.argval for each in dis.get_instructions(code) if "LOAD_FAST" in each.opname)
    return not any(parameter in (names if isinstance(names, tuple) else [names]) for names in reads)


def operator_faults() -> Listing:
    for table, entries in tables().items():
        for op, entry in entries.items():
            is_left_to_eager = hasattr(entry, "_is_fallback_handler")
            if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten" or is_left_to_eager:
                continue
            kind = "backward" if "backward" in str(op) else table
            optional = [each.name for each in op._schema.arguments if each.has_default_value()]
            for change in [OFF, *(name for name in optional if name not in PLACEMENT)]:
                idle = "the entry ignores that argument as it is" if is_ignored(entry, change) else ""
                yield f"{kind}/{table}:{op}/{change}", why_unreached(op, table) or idle


def why_not_generated(name: str) -> str:
    """The special functions of a kernel each stand for one operator."""
    if name not in pointwise_overrides_data:
        return ""
    packet = getattr(torch.ops.aten, pointwise_overrides_data[name].name, None)
    overloads = [getattr(packet, each) for each in packet.overloads()] if packet else []
    is_reached = not packet or any(not why_unreached(op, "lowering") for op in overloads)
    return "" if is_reached else "another operator takes its place before the table is asked"


def other_faults() -> Listing:
    for width, overrides in KERNELS.items():
        for name, method in vars(overrides).items():
            if isinstance(method, staticmethod) and name in utils.op_dtype_propagation_rules:
                yield f"kernel/{width}:{name}/{OFF}", why_not_generated(name)
    for name, method in vars(GuardBuilder).items():
        if name.isupper():
            is_empty = re.search(r"-> None:\s+(#.*\s+)*pass\b", inspect.getsource(method))
            yield f"guard/{name}/dropped", "it checks nothing" if is_empty else ""
    for cache, details in KEYS.items():
        for field in set(re.findall(r"self\.(\w+)(?:: [^=\n]+)? = ", inspect.getsource(details))):
            yield f"key/{cache}:{field}/dropped", "it has no say in any result" if TUNING.search(field) else ""
    for name, method in vars(BuiltinVariable).items():
        if name.startswith("call_") and callable(method) and name not in DISPATCHERS:
            yield f"builtin/{name}/altered", ""


def all_faults() -> dict[str, str]:
    elsewhere = "it is for another device or several processes, or is the same for all programs"
    faults = sorted([*operator_faults(), *other_faults()])
    return {name: elsewhere if ELSEWHERE.search(name) else reason for name, reason in faults}


def scaled(result: Any) -> Any:
    """A float is 1% off, an integer is one more, and a bool is the other."""
    if isinstance(result, (tuple, list)) and result:
        return type(result)([scaled(result[0]), *result[1:]])
    if not isinstance(result, (ir.TensorBox, torch.Tensor)):
        return result
    library = torch if isinstance(result, torch.Tensor) else lowering
    if result.dtype == torch.bool:
        return library.logical_not(result)
    return library.mul(result, FACTOR) if result.dtype.is_floating_point else library.add(result, 1)


def plant_in_operator(place: str, change: str) -> None:
    table, _, name = place.partition(":")
    op = functools.reduce(getattr, name.split("."), torch.ops)
    right = tables()[table][op]

    def wrong(*args: Any, **kwargs: Any) -> Any:
        if change == OFF:
            return scaled(right(*args, **kwargs))
        index, parameter = next(each for each in enumerate(op._schema.arguments) if each[1].name == change)
        kwargs.pop(change, None)
        return right(*(parameter.default_value if at == index else each for at, each in enumerate(args)), **kwargs)

    tables()[table][op] = functools.wraps(right)(wrong)
    decomposition.fast_random_decomps.cache_clear()


def plant_in_kernel(place: str, _: str) -> None:
    """Its first operand is off, since its result is only text."""
    width, _, name = place.partition(":")
    right = getattr(KERNELS[width], name)

    is_inside = False

    def wrong(first: Any, *rest: Any, **kwargs: Any) -> Any:
        nonlocal is_inside
        if not is_inside and (dtype := getattr(first, "dtype", None)):
            is_inside = True
            change, by = (ops.mul, FACTOR) if dtype.is_floating_point else (ops.bitwise_xor, 1)
            try:
                first = change(first, ops.constant(by, dtype)).value
            finally:
                is_inside = False
        return right(first, *rest, **kwargs)

    setattr(KERNELS[width], name, staticmethod(functools.wraps(right)(wrong)))


def drop_guard(name: str, _: str) -> None:
    """Its code is replaced, since some of Dynamo's classes have kept the function itself."""
    method = inspect.unwrap(getattr(GuardBuilder, name))
    method.__code__ = (lambda *_, **__: None).__code__.replace(co_freevars=method.__code__.co_freevars)


def drop_key_field(place: str, _: str) -> None:
    cache, _, field = place.partition(":")
    right = KEYS[cache].__init__

    def wrong(details: Any, *args: Any, **kwargs: Any) -> None:
        right(details, *args, **kwargs)
        vars(details).pop(field, None)

    KEYS[cache].__init__ = wrong


def altered(result: Any) -> Any:
    """A handler gives None to leave the call to another."""
    if type(result) in (ListVariable, TupleVariable):
        result.items = result.items[::-1]
    if result is None or type(result) in (ListVariable, TupleVariable):
        return result
    value = result.value if type(result) is ConstantVariable else None
    if isinstance(value, (int, float)):
        return ConstantVariable.create(not value if isinstance(value, bool) else value + 1)
    return ConstantVariable.create(f"{value}?")


def alter_builtin(name: str, _: str) -> None:
    right = getattr(BuiltinVariable, name)
    setattr(BuiltinVariable, name, functools.wraps(right)(lambda *args, **kwargs: altered(right(*args, **kwargs))))


def plant(faults: list[str]) -> None:
    planters = {"kernel": plant_in_kernel, "guard": drop_guard, "key": drop_key_field, "builtin": alter_builtin}
    for fault in faults:
        kind, place, change = fault.split("/")
        planters.get(kind, plant_in_operator)(place, change)


def print_faults() -> None:
    print(json.dumps(all_faults()))
