"""Finds the tensors and numbers that any object holds.

Each function lists pairs of a way and a member. A way is Python that leads from the object to the member, such as `[0]`
or `.logits`. Where Python has no such spelling it is in angle brackets, and `opened(value)[way]` gives the member.
Reproducers carry these definitions, under the rules at the top of scaffold.py.
"""

import collections.abc
import contextlib
import enum
import json
import types
import typing

import torch


def is_plain(value: object) -> bool:
    """Whether its repr says all that there is to it."""
    kinds = (int, float, str, bytes, range, enum.Enum, torch.dtype, torch.device, torch.layout, torch.memory_format)
    return value is None or value is Ellipsis or (isinstance(value, kinds) and type(value).__module__ != "numpy")


def order_in_set(value: typing.Any, depth: int = 4) -> tuple[str, list[float]]:
    """A set's own order follows addresses, so its members are sorted by what they hold."""
    if isinstance(value, torch.Tensor) and value.layout is torch.strided and not value.is_nested:
        flat = value.detach().flatten().cpu().to(torch.complex128).real.nan_to_num(0, 0, 0)
        return f"{value.dtype}{value.shape}", [float((flat * torch.arange(len(flat), 2 * len(flat))).sum())]
    if isinstance(value, float):
        return "float", [value]
    if is_plain(value):
        return repr(value), []
    inner = [order_in_set(member, depth - 1) for member in opened(value).values()] if depth else []
    return type(value).__name__ + "".join(text for text, _ in inner), [x for _, numbers in inner for x in numbers]


def items_of(value: typing.Any) -> list[tuple[str, typing.Any]]:
    """The members of a mapping, a sequence or a set."""
    if isinstance(value, collections.abc.Mapping):
        items = []
        for place, (key, member) in enumerate(value.items()):
            if key is None or type(key) in (str, int, bool):
                items.append((f"[{json.dumps(key) if isinstance(key, str) else key}]", member))
            else:
                items += [(f"<key {place}>", key), (f"<{place}>", member)]
        return items
    if isinstance(value, collections.abc.Set):
        return [(f"<{place}>", member) for place, member in enumerate(sorted(value, key=lambda x: order_in_set(x)))]
    if isinstance(value, collections.abc.Sequence) and not is_plain(value):
        return [(f"[{index}]", member) for index, member in enumerate(value)]
    return []


def fields_of(value: typing.Any) -> dict[str, typing.Any]:
    """An object's attributes by name, in its `__dict__` or in its slots."""
    fields = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if isinstance(slot, types.MemberDescriptorType):
                with contextlib.suppress(AttributeError):
                    fields[name] = slot.__get__(value)
    return fields


def parts_of(x: typing.Any) -> list[tuple[str, typing.Any]]:
    """Ordinary tensors and numbers that stand for a nested, sparse, quantized or wrapper tensor."""
    if x.is_nested:
        rows = x.unbind()
        return [("<.shapes>", str([list(row.shape) for row in rows]))] + [
            ("<.elements>", torch.cat([row.flatten() for row in rows])) for _ in rows[:1]
        ]
    if x.is_quantized:
        return [("<.elements>", x.dequantize())]
    if x.layout is not torch.strided:
        if x.numel() <= 1 << 24 or x.is_mkldnn:
            return [("<.elements>", x.to_dense())]
        entries = x.to_sparse_coo().coalesce()
        return [("<.indices>", entries.indices()), ("<.values>", entries.values())]
    names = x.__tensor_flatten__()[0] if hasattr(x, "__tensor_flatten__") else []
    fields = fields_of(x) | {name: getattr(x, name) for name in names}
    # PyTorch keeps marks of its own in private attributes.
    return [(f"<.{name}>", each) for name, each in fields.items() if name[0] != "_" or isinstance(each, torch.Tensor)]


def native_state_of(value: typing.Any) -> list[tuple[str, typing.Any]]:
    """What a class written in C keeps beyond its attributes and items. Raises if it cannot be pickled."""
    native = (types.WrapperDescriptorType, types.MethodDescriptorType)
    for kind in type(value).__mro__[:-1]:
        if kind in (dict, list, tuple, set, frozenset, collections.OrderedDict, types.SimpleNamespace):
            return []
        if kind is collections.deque:
            return [(".maxlen", value.maxlen)]
        if not isinstance(value, (dict, tuple)) and any(isinstance(each, native) for each in vars(kind).values()):
            reduced = value.__reduce_ex__(4)
            return [
                (
                    "<state>",
                    reduced if isinstance(reduced, str) else (*reduced[1:3], *map(tuple, filter(None, reduced[3:5]))),
                )
            ]
    return []


def opened(value: typing.Any) -> dict[str, typing.Any]:
    """Every member of an object, by its way. Raises if some may be out of reach, as a generator's are."""
    if is_plain(value) or isinstance(value, (type, types.ModuleType, types.BuiltinFunctionType)):
        return {}
    if isinstance(value, torch.Tensor):
        return dict(parts_of(value))
    if type(value).__module__ == "numpy" and hasattr(value, "dtype"):
        return (
            {"<tensor>": torch.tensor(value.copy())} if value.dtype.kind in "biufc" else {".tolist()": value.tolist()}
        )
    if isinstance(value, complex):
        return {"<tensor>": torch.tensor(value, dtype=torch.complex128)}
    if isinstance(value, torch.nn.Module):
        tensors = (*value.named_parameters(), *value.named_buffers())
        return {f"<{place}>": x for place, (_, x) in enumerate(tensors)}
    if isinstance(value, types.MethodType):
        return {".__self__": value.__self__}
    if isinstance(value, types.FunctionType):
        cells = {f".__closure__[{at}].cell_contents": x.cell_contents for at, x in enumerate(value.__closure__ or ())}
        return cells | {".__defaults__": value.__defaults__}
    if type(value) in (list, tuple) and len(value) > 64 and all(type(each) is float for each in value):
        return {"<tensor>": torch.tensor(value, dtype=torch.float64)}
    members = dict(items_of(value))
    held = {id(member) for member in members.values() if not is_plain(member)}
    for place, (name, member) in enumerate(sorted(fields_of(value).items(), key=lambda field: str(field[0]))):
        if id(member) not in held:
            members[f".{name}" if str(name).isidentifier() else f"<field {place}>"] = member
    return members | ({} if isinstance(value, types.MappingProxyType) else dict(native_state_of(value)))


def tensors_in(value: typing.Any) -> list[torch.Tensor]:
    """The strided tensors that can be reached from it."""
    tensors = []
    waiting = [(value, 0)]
    for each, depth in waiting:
        if isinstance(each, torch.Tensor) and each.layout is torch.strided and not each.is_nested:
            tensors.append(each)
        elif depth < 16 and len(waiting) < 100_000:
            with contextlib.suppress(Exception):
                waiting += [(member, depth + 1) for member in opened(each).values()]
    return tensors


def sampled(x: torch.Tensor, count: int) -> torch.Tensor:
    """Stands for a large tensor: its ends, elements from all over it, and the extremes and a digest of each stretch."""
    flat, part = x.detach().reshape(-1), count // 8
    if x.dtype in (torch.uint16, torch.uint32, torch.uint64, torch.complex32) or "float8" in str(x.dtype):
        bits = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[x.element_size()]
        return sampled(flat.view(bits), count).view(x.dtype)
    generator = torch.Generator().manual_seed(0)
    places = torch.randint(len(flat), (count - 5 * part,), generator=generator, device="cpu").to(x.device)
    stretches = flat[: len(flat) // part * part].view(part, -1)
    ordered = stretches.real if x.is_complex() else stretches
    digests = torch.cat([digest_of(rows) for rows in stretches.split(max(1, (1 << 22) // stretches.shape[1]))])
    return torch.cat([flat[:part], flat[places], ordered.amin(1), ordered.amax(1), digests.to(x.dtype), flat[-part:]])


def digest_of(rows: torch.Tensor) -> torch.Tensor:
    """A number for each row, which any one element moves. Its terms have one sign, so that it rounds as they do."""
    weights = torch.arange(rows.shape[1], device=rows.device) % 7 + 4
    if not (rows.is_floating_point() or rows.is_complex()):
        sums = (rows * weights).sum(1)
        return sums % 2 if rows.dtype == torch.bool else sums
    sizes = (rows.abs() + rows.real / 2).double().nan_to_num(0, 0, 0)
    return sizes @ (weights.double() / (2 * weights.sum()))
