"""Refuses an operator that reads the memory which it writes. Its result is undefined, and eager notices only some."""

from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .modes import OperatorMode, arguments_of


def _extent(x: torch.Tensor) -> range:
    last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    return range(x.data_ptr(), x.data_ptr() + (last + 1) * x.element_size())


def _clash(op: Any, written: torch.Tensor, read: torch.Tensor) -> bool:
    first, second = _extent(written), _extent(read)
    if first == second and written.stride() == read.stride():
        return torch.Tag.pointwise not in op.tags and op.overloadpacket is not torch.ops.aten.copy_
    return first.start < second.stop and second.start < first.stop


def _tensors(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], written: bool) -> list[torch.Tensor]:
    if not isinstance(op, torch._ops.OpOverload) or not op._schema.is_mutable:
        return []
    given = arguments_of(op, args, kwargs)
    formals = [each for each in op._schema.arguments if bool(each.alias_info and each.alias_info.is_write) == written]
    leaves = tree_leaves([given.get(formal.name) for formal in formals])
    return [x for x in leaves if isinstance(x, torch.Tensor) and x.numel() > 0]


def written_by(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[torch.Tensor]:
    return _tensors(op, args, kwargs, written=True)


def clashing_writes(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[torch.Tensor]:
    """The operands that are written while their memory is also read."""
    read = _tensors(op, args, kwargs, written=False)
    return [x for x in written_by(op, args, kwargs) if any(_clash(op, x, other) for other in read)]


def overlaps_itself(x: torch.Tensor) -> bool:
    if x.is_contiguous():
        return False
    places = torch.arange(len(_extent(x)) // x.element_size(), device="cpu").as_strided(x.shape, x.stride())
    return bool(len(places.unique()) < x.numel())


class RefusingOverlap(OperatorMode):
    def apply(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if clashing_writes(op, args, kwargs):
            raise RuntimeError(f"{op} reads the memory that it writes")
        return op(*args, **kwargs)
