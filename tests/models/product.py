"""Its result is undefined where `out` shares memory with an operand, and eager does not notice."""

import torch


def into(out, x):
    return torch.mm(x, x, out=out)


def get_inputs():
    return torch.zeros(4, 4), torch.randn(4, 4)
