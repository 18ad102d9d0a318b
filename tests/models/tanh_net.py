"""Deep enough for rounding to spread, which must not hide a gradient that is 1% off."""

import torch
from torch import nn


class Model(nn.Sequential):
    def __init__(self):
        blocks = (nn.Sequential(nn.Linear(16, 16), nn.LayerNorm(16), nn.GELU()) for _ in range(4))
        super().__init__(nn.Linear(8, 16), nn.Tanh(), *blocks)


def get_inputs():
    return [torch.randn(6, 8)]
