"""Seeds the random numbers of a run, and tells whether a backend draws those that eager draws."""

import sys
from collections.abc import Callable
from typing import Any

import torch

# Independent draws of this many numbers have a correlation of about 0.06.
PROBE_SIZE = 256
LEAST_CORRELATION = 0.5


def reseed(seed: int) -> None:
    """The generators whose draws a compiler may change. Python's is not among them."""
    torch.manual_seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)


def _draw(x: torch.Tensor) -> list[torch.Tensor]:
    return [
        torch.rand_like(x),
        torch.randn_like(x),
        torch.nn.functional.dropout(x, 0.5),
        torch.bernoulli(x / 2),
        torch.randint_like(x, 100),
    ]


def draws_alike(compile_with_backend: Callable[..., Any], device: torch.device) -> bool:
    """It goes by correlation, so that a backend that scales or shifts eager's draws is still held to them."""
    sides = []
    for function in (_draw, compile_with_backend(_draw)):
        reseed(0)
        sides.append(function(torch.ones(PROBE_SIZE, device=device)))
    correlations = [torch.stack(pair).cpu().corrcoef()[0, 1] for pair in zip(*sides, strict=True)]
    # A result that is constant or not finite has no correlation, and is wrong whatever was drawn.
    return not any(correlation.abs() < LEAST_CORRELATION for correlation in correlations)
