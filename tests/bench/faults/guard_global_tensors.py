"""Dynamo keeps no guard on a tensor that a program reaches through a global. Blame: dynamo-guard."""

from typing import Any

from torch._dynamo.guards import GuardBuilder
from torch._guards import Guard

match_tensor = GuardBuilder.TENSOR_MATCH


def match_local_tensors_only(builder: GuardBuilder, guard: Guard, *arguments: Any, **options: Any) -> None:
    if not guard.name.startswith("G["):
        match_tensor(builder, guard, *arguments, **options)


GuardBuilder.TENSOR_MATCH = match_local_tensors_only
