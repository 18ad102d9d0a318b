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
        if op.__name__.startswith("resize") and args[0].layout is torch.strided:
            return self._grow(args[0].untyped_storage(), op, args, kwargs)
        if op.__name__.startswith("set_.source"):
            source = args[1].untyped_storage() if isinstance(args[1], torch.Tensor) else args[1]
            return self._grow(source, op, args, kwargs)
        result = op(*args, **kwargs)
        if "empty" in op.__name__ and isinstance(result, torch.Tensor) and result.layout is torch.strided:
            self._fill(result)
        return result

    def _fill(self, x: torch.Tensor) -> None:
        x.fill_(self._float if x.is_floating_point() or x.is_complex() else self._integer)

    def _grow(self, storage: Any, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Runs an operator that may add memory to the storage."""
        kept = storage.nbytes() // args[0].element_size()
        result = op(*args, **kwargs)
        self._fill(result.new_empty(0).set_(result.untyped_storage())[kept:])
        return result
