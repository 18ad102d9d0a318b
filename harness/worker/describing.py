"""Puts general Python values into words that are equal just when the values are alike.

Reproducers carry these definitions, under the rules at the top of scaffold.py.
"""

import collections.abc
import contextlib
import enum
import operator
import re
import types
import typing

import torch


def contents_of(value: typing.Any) -> list[tuple[str, typing.Any]]:
    """The items and the attributes of an object, each after the Python that leads to it."""
    parts: list[tuple[str, typing.Any]] = []
    if issubclass(type(value), collections.abc.Mapping):
        parts = [(f"[{describe(key)}]", member) for key, member in value.items()]
    elif issubclass(type(value), (set, frozenset)):
        parts = [("", member) for member in sorted(value, key=lambda member: describe(member))]
    elif issubclass(type(value), (collections.abc.Sequence, collections.abc.Set, collections.abc.ValuesView)):
        parts = [("", member) for member in value]
    fields: dict[str, typing.Any] = {}
    for name in ("__dict__", "a", "b", "c", "args", "name", "maxlen", "default_factory"):
        with contextlib.suppress(AttributeError):
            field = object.__getattribute__(value, name)
            fields |= dict(field) if name == "__dict__" else {name: field}
    return parts + [(f".{name}", fields[name]) for name in sorted(fields) if not name.startswith("_")]


def describe(value: typing.Any, drain: bool = False, outer: tuple[int, ...] = ()) -> str:
    """Its type, contents and order, without addresses. With `drain`, an iterator is run to its end."""
    kind = type(value)
    if issubclass(kind, torch.Tensor) or (kind.__module__ == "numpy" and hasattr(value, "dtype")):
        return re.sub(r"-0\.0\b", "0.0", f"{value.dtype}({value.tolist()})")
    if issubclass(kind, (float, complex)):
        return f"{kind.__name__}({value:.12g})"
    if value is None or issubclass(kind, (int, str, bytes, range, enum.Enum)):
        text = re.sub(" at 0x[0-9a-f]+", "", repr(value))
        return text if kind.__module__ == "builtins" else f"{kind.__name__}({text})"
    if id(value) in outer:
        return "..."
    name, parts = kind.__name__, contents_of(value)
    if issubclass(kind, type):
        name, parts = value.__name__, [part for part in parts if part[0] == ".a"]
    if hasattr(kind, "__next__"):
        # Which class iterates is left open, so only what a program's own classes hold is kept.
        name, parts = "iterator", [part for part in parts if part[0] in (".a", ".b", ".c", ".left")]
        try:
            if not drain:
                parts.append(("left", operator.length_hint(value, -1)))
            for _ in range(100 if drain else 0):
                parts.append(("", next(value)))
        except Exception as error:
            parts.append(("ends", error.value if isinstance(error, StopIteration) else type(error)))
    members = (f"{way}{way and '='}{describe(member, drain, (*outer, id(value)))}" for way, member in parts)
    return f"{name}({', '.join(members)})"


def described(result: typing.Any) -> typing.Any:
    """Tensors and floats stay as they are, since they may differ by rounding."""
    return result if type(result) is float or issubclass(type(result), torch.Tensor) else describe(result, drain=True)


def sharing(**values: typing.Any) -> str:
    """Says which of the objects that can be changed are one and the same."""
    first: dict[int, str] = {}
    same = []
    waiting = list(values.items())
    for place, value in waiting:
        kind = type(value)
        is_own = kind.__module__ in ("__main__", "stalemate_case") and not issubclass(kind, (tuple, int, float, str))
        changeable = is_own or issubclass(
            kind, (list, dict, set, collections.deque, BaseException, types.SimpleNamespace, types.ModuleType)
        )
        if changeable and first.setdefault(id(value), place) != place:
            same.append(f"{place} is {first[id(value)]}")
        elif changeable or issubclass(kind, tuple):
            waiting += [(place + (way or f"[{at}]"), each) for at, (way, each) in enumerate(contents_of(value))]
    return ", ".join(same) or "nothing is shared"
