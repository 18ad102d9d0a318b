"""Inductor's patterns: their names, and how often each fires."""

from typing import Any

from torch._dynamo.utils import counters
from torch._inductor import pattern_matcher


def name_of_pattern(entry: Any) -> str:
    """The forms of a pattern for training, for inference and for half precision share one."""
    name = getattr(entry, "pattern_name", None)
    if hasattr(entry, "handler"):
        name = entry.handler.__qualname__.removesuffix(".<locals>.fn").rpartition(".")[2]
    return without_form(name or "") or "unnamed"


def without_form(name: str) -> str:
    for form in ("_training", "_inference", "_half", "_bs1", "_mask_fp32", "_bf16"):
        name = name.replace(form, "")
    return name.strip("_")


def count_fired_patterns() -> None:
    def counting(apply: Any) -> Any:
        def apply_and_count(entry: Any, *args: Any, **kwargs: Any) -> Any:
            counters["pattern"][name_of_pattern(entry)] += 1
            return apply(entry, *args, **kwargs)

        return apply_and_count

    for kind in pattern_matcher.PatternEntry.__subclasses__():
        kind.apply = counting(kind.apply)
