"""Stacks of blocks, in which one or two have an activation that tests/fuzz/faults/in_models.py spoils."""

import torch
from torch import nn


@torch.library.custom_op("deep::halve", mutates_args=())
def halve(x: torch.Tensor) -> torch.Tensor:
    return x / 2


halve.register_fake(torch.empty_like)
halve.register_autograd(lambda _, gradient: gradient / 2)


class Halving(nn.Module):
    def forward(self, x):
        return halve(x)


class Gate(nn.Module):
    def forward(self, x):
        return torch.erf(x) * x


class SecretBlock(nn.Module):
    def __init__(self, act):
        super().__init__()
        self.norm, self.up, self.act, self.down = nn.LayerNorm(8), nn.Linear(8, 16), act, nn.Linear(16, 8)

    def forward(self, x):
        y = self.down(self.act(self.up(self.norm(x[..., :8]))))
        y += x
        return y


class Stack(nn.Module):
    def __init__(self, acts):
        super().__init__()
        self.blocks = nn.ModuleList(SecretBlock(acts.get(place, nn.Tanh())) for place in range(4))

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x


healthy = Stack({})
two_bugs = Stack({1: nn.Softplus(), 2: nn.SiLU()})
fused = Stack({3: Gate()})
custom = Stack({2: Halving()})
rare_values = Stack({1: nn.Hardswish()})


def get_inputs():
    return [torch.randn(64, 8)]
