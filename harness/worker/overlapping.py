"""Refuses an operator that reads the memory which it writes. Its result is undefined, and eager notices only some."""

from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .modes import OperatorMode


def _extent(x: torch.Tensor) -> range:
    last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    return range(x.data_ptr(), x.data_ptr() + (last + 1) * x.element_size())


def _clash(op: Any, written: torch.Tensor, read: torch.Tensor) -> bool:
    first, second = _extent(written), _extent(read)
    if first == second and written.stride() == read.stride():
        return torch.Tag.pointwise not in op.tags and op.overloadpacket is not torch.ops.aten.copy_
    return first.start < second.stop and second.start < first.stop


class RefusingOverlap(OperatorMode):
    def apply(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if isinstance(op, torch._ops.OpOverload) and op._schema.is_mutable:
            operands: dict[bool, list[torch.Tensor]] = {True: [], False: []}
            for place, formal in enumerate(op._schema.arguments):
                leaves = tree_leaves(args[place] if place < len(args) else kwargs.get(formal.name))
                is_written = formal.alias_info is not None and formal.alias_info.is_write
                operands[is_written] += [x for x in leaves if isinstance(x, torch.Tensor) and x.numel() > 0]
            if any(_clash(op, written, read) for written in operands[True] for read in operands[False]):
                raise RuntimeError(f"{op} reads the memory that it writes")
        return op(*args, **kwargs)
