"""Chooses the samples of a function that `conform` grades: one forward, one backward, and one for each option."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

from .channel import Fields
from .recording import copy_of, runnable
from .screening import RELATIVE_ERROR, is_defined, run, same_values, screening_of

# At most so many samples are tried with each value of an option.
SAMPLES_TRIED = 16
_UNGRADED = ("undefined", "refused", "refused_late", "lost_check")


def _tensors(sample: Fields) -> list[Fields]:
    return [each["tensor"] for each in sample["arguments"] if each is not None]


def _plainness(line: Fields) -> tuple[Any, ...]:
    """The best has several float32 elements, and goes to one kernel rather than to a formula of many operators."""
    first = next(iter(_tensors(line["sample"])), {"shape": [8], "dtype": "float32"})
    count = math.prod(first["shape"])
    return count < 4, first["dtype"] != "float32", line.get("steps", 0), -len(first["shape"]), -count


def _screened(sample: Fields) -> Fields | None:
    screening = screening_of(*runnable(sample))
    return None if screening["forecast"] in _UNGRADED else sample | {"screening": screening}


def _with_gradients(sample: Fields) -> Fields | None:
    """Every operand that is floating, or else the first alone, since a weight or a target may have no gradient."""
    for count in (None, 1):
        other = copy_of(sample, "backward")
        for tensor in [each for each in _tensors(other) if "float" in each["dtype"]][:count]:
            tensor["requires_grad"] = True
        if (screened := _screened(other)) and screened["screening"]["differentiable"]:
            return screened
    return None


def _with_option(sample: Fields, parameters: list[Fields], option: str, *value: Any) -> Fields:
    """With that value, or without the option if there is none. The arguments after it go by keyword."""
    other = copy_of(sample, "option") | {"option": option}
    call = other["program"]["main"]["body"][0]
    names = [each["name"] for each in parameters]
    given = dict(
        zip(names[: len(call["operands"]) - len(call["keywords"])] + call["keywords"], call["operands"], strict=True)
    )
    given.pop(option, None)
    given.update((option, each) for each in value)
    positional = [each["name"] for each in parameters if not (each["optional"] or each["keyword_only"])]
    call["keywords"] = [name for name in names if name in given and name not in positional]
    call["operands"] = [given[name] for name in (*positional, *call["keywords"])]
    return other


def _bases(samples: list[Fields], parameters: list[Fields], option: str) -> Iterator[Fields]:
    """The samples to try an option on. One option can mask another, so each of the best also comes with one fewer."""
    yield from samples[:4]
    for sample in samples[:2]:
        for other in _with_option(sample, parameters, option)["program"]["main"]["body"][0]["keywords"][::-1]:
            if any(each["name"] == other and each["optional"] for each in parameters):
                yield _with_option(sample, parameters, other)
    yield from samples[4:]


def _option_sample(
    samples: Iterable[Fields], parameters: list[Fields], option: Fields, values: list[Any]
) -> Fields | None:
    """One whose result is grossly unlike the default's if there is one, so that a backend cannot ignore the option."""
    name, subtle, idle = option["name"], None, None
    for sample in samples:
        function, make = runnable(_with_option(sample, parameters, name))
        default = run(function, make())
        as_given = _with_option(sample, parameters, "")
        own = [as_given | {"option": name}] if name in as_given["program"]["main"]["body"][0]["keywords"] else []
        for other in [*own, *(_with_option(sample, parameters, name, each) for each in values)]:
            function, make = runnable(other)
            outcome = run(function, make())
            if outcome.error is not None or not is_defined(function, make, outcome):
                continue
            if default.error is not None or not same_values(default, outcome, RELATIVE_ERROR):
                return other
            idle = idle or other
            subtle = subtle or (None if same_values(default, outcome, 1e-5) else other)
    return subtle or idle


def plainest_first(lines: list[Fields]) -> list[Fields]:
    return [line["sample"] for line in sorted(lines, key=_plainness) if line["sample"]["role"] == "seed"]


def cell_samples(function: Fields, lines: list[Fields], choices: dict[str, list[Any]]) -> Iterator[Fields]:
    samples = plainest_first(lines)
    forward = next(filter(None, (_screened(copy_of(each, "forward")) for each in samples)), None)
    if forward is None:
        return
    yield {"name": function["name"], "sample": forward}
    if backward := _with_gradients(forward):
        yield {"name": function["name"], "sample": backward}
    parameters = function.get("parameters", [])
    for option in (each for each in parameters if each["optional"] and each["kind"]):
        bases = itertools.islice(_bases(samples, parameters, option["name"]), SAMPLES_TRIED)
        tried = samples if option["kind"].startswith("tensor") else bases
        sample = _option_sample(tried, parameters, option, choices.get(option["kind"], []))
        if screened := sample and _screened(sample):
            yield {"name": function["name"], "sample": screened}
