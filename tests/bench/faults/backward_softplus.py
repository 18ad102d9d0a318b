"""Under Inductor the gradient of softplus is 1% too large. Its value is right. Blame: inductor."""

import torch
from torch._inductor import decomposition

operator = torch.ops.aten.softplus_backward.default
exact = decomposition.decompositions[operator]


def one_percent_high(gradient: torch.Tensor, x: torch.Tensor, beta: float, threshold: float) -> torch.Tensor:
    return exact(gradient, x, beta, threshold) * 1.01


decomposition.decompositions[operator] = one_percent_high
decomposition.fast_random_decomps.cache_clear()
