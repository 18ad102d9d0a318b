"""Shows which gradients become NaN when a backward pass starts from zeros.

A compiled graph has one backward pass for all its outputs, and feeds zeros to those that take no part. Any tensor that
a call makes can be such an output. Eager never visits them, so it never multiplies those zeros by an infinity.
"""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves


def _feed_zeros(tensors: list[torch.Tensor]) -> None:
    """Leaves out those that have no backward pass, which it finds by halving."""
    try:
        torch.autograd.backward(tensors, [torch.zeros_like(x) for x in tensors], retain_graph=True)
    except RuntimeError:
        if len(tensors) > 1:
            _feed_zeros(tensors[: len(tensors) // 2])
            _feed_zeros(tensors[len(tensors) // 2 :])


class ZeroFeeding(TorchFunctionMode):  # type: ignore[misc]
    """Entered for each call."""

    def __enter__(self) -> Any:
        self._made: dict[int, torch.Tensor] = {}
        return super().__enter__()

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        self._made |= {id(x): x for x in tree_leaves(result) if isinstance(x, torch.Tensor)}
        return result

    def backward(self) -> None:
        """Takes the place of the latest call's backward pass."""
        if tensors := [x for x in self._made.values() if x.requires_grad]:
            _feed_zeros(tensors)
