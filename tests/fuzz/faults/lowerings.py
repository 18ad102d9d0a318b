"""Makes the lowering of `where`, which many operators are made of, 1% off, and that of `cumsum` too."""

import torch
from torch._inductor import lowering


def spoil(op):
    right = lowering.lowerings[op]
    lowering.lowerings[op] = lambda *args, **kwargs: lowering.mul(right(*args, **kwargs), 1.01)


spoil(torch.ops.aten.where.self)
spoil(torch.ops.aten.cumsum.default)
