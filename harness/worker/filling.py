"""Gives uninitialised memory known contents, so that two eager runs show which elements depend on it."""

import math
from typing import Any

import torch

from .modes import OperatorMode

# They differ in every way that they can.
FLOATS = (math.nan, 1234.0)


class Filling(OperatorMode):
    def __init__(self, pattern: int) -> None:
        super().__init__()
        self._float = FLOATS[pattern]
        self._integer = pattern  # It may be an index.

    def apply(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = op(*args, **kwargs)
        if "empty" in op.__name__ and isinstance(result, torch.Tensor) and result.layout is torch.strided:
            result.fill_(self._float if result.is_floating_point() or result.is_complex() else self._integer)
        return result
