"""Makes a sample for an operator that PyTorch's tables never call, from the samples of those that are most like it."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .channel import Fields
from .recording import Recording, function_named, operands_of, runnable
from .schemas import CHOICES
from .screening import screening_of

LENDERS_TRIED = 10
SAMPLES_TRIED = 4
CALLS_TRIED = 16  # With the operands of one sample.
_DTYPES = (None, torch.int64, torch.int8)


def _words(function: Fields) -> tuple[set[str], set[str]]:
    """Those of its name, and the names of the parameters that it must be given."""
    name = function["name"].split(".")[-2]
    return set(name.strip("_").split("_")), {each["name"] for each in function["parameters"] if not each["optional"]}


def _likeness(function: Fields, lender: Fields) -> float:
    pairs = zip(_words(function), _words(lender), strict=True)
    by_name, by_parameters = (len(own & other) / max(len(own | other), 1) for own, other in pairs)
    return 2 * by_name + by_parameters


def _values_for(parameter: Fields, lent: list[Any], like: torch.Tensor, choices: dict[str, list[Any]]) -> list[Any]:
    """The lent value if there is one, as a tensor or a number where the parameter takes the other."""
    kind = parameter["kind"]
    if kind == "tensor":
        return [each for each in lent if isinstance(each, torch.Tensor)] or [
            *[None] * parameter["nullable"],
            like.flip(list(range(like.dim()))),
        ]
    lent = [each.flatten()[0].item() if isinstance(each, torch.Tensor) else each for each in lent]
    words = [each["word"] for each in choices.get(kind, ())] if kind.startswith("str") else []
    return [*lent, *CHOICES.get(kind, words)[:3], *words[3:], *[None] * parameter["nullable"]]


def _calls(function: Fields, lender: Fields, sample: Fields, choices: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """An operand goes to the parameter of its name, or else to the one in its place."""
    args, kwargs = operands_of(sample)
    named = dict(zip((each["name"] for each in lender["parameters"]), args, strict=False)) | kwargs
    like = next(each for each in (*args, torch.linspace(-2, 3, 6)) if isinstance(each, torch.Tensor))
    values = {
        each["name"]: _values_for(
            each, [named[each["name"]]] if each["name"] in named else args[place : place + 1], like, choices
        )
        for place, each in enumerate(function["parameters"])
        if not each["optional"]
    }
    for chosen in itertools.islice(itertools.product(*values.values()), CALLS_TRIED):
        yield dict(zip(values, chosen, strict=True))


def _recorded(function: Fields, operands: dict[str, Any], dtype: torch.dtype | None) -> Fields:
    operands = tree_map_only(torch.Tensor, lambda x: x.to(dtype or x.dtype, copy=True), operands)
    keywords = {each["name"] for each in function["parameters"] if each["keyword_only"]}
    args = [value for name, value in operands.items() if name not in keywords]
    kwargs = {name: value for name, value in operands.items() if name in keywords}
    recording = Recording()
    recording.add(function["name"], args, kwargs)
    recording.bind(function_named(function["name"])(*args, **kwargs))
    return recording.sample()


def borrowed_sample(
    function: Fields, lenders: list[tuple[Fields, list[Fields]]], choices: dict[str, list[Any]]
) -> Iterator[Fields]:
    """At most one. Many a private operator checks nothing, so fake tensors and decompositions must agree too."""
    nearest = sorted(lenders, key=lambda each: -_likeness(function, each[0]))[:LENDERS_TRIED]
    for dtype, (lender, samples) in itertools.product(_DTYPES, nearest):
        for lent in samples[:SAMPLES_TRIED]:
            with contextlib.suppress(Exception):
                for operands in _calls(function, lender, lent, choices):
                    with contextlib.suppress(Exception):
                        sample = _recorded(function, operands, dtype)
                        if screening_of(*runnable(sample))["forecast"] == "valid":
                            yield {"name": function["name"], "sample": sample}
                            return
