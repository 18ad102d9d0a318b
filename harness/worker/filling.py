"""Gives uninitialised memory known contents, so that two eager runs show which elements depend on it."""

import math
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

# The first two differ in every way that they can. The others leave no finite error, which would pass for rounding.
FLOATS = (math.nan, 1234.0, -math.inf, math.inf)


class Filling(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, pattern: int) -> None:
        super().__init__()
        self._float = FLOATS[pattern if pattern < 2 else 2 + pattern % 2]
        self._integer = pattern % 2  # It may be an index.

    def __torch_dispatch__(self, op: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        if "empty" in op.__name__ and isinstance(result, torch.Tensor) and result.layout is torch.strided:
            result.fill_(self._float if result.is_floating_point() or result.is_complex() else self._integer)
        return result
