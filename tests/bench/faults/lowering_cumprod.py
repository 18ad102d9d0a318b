"""Inductor lowers a cumulative product as a cumulative sum. Blame: inductor."""

import torch
from torch._inductor.lowering import lowerings

lowerings[torch.ops.aten.cumprod.default] = lowerings[torch.ops.aten.cumsum.default]
