"""With no memory for activations, PyTorch 2.14.1 draws the mask again in the backward pass."""

import torch
import torch._functorch.config

torch._functorch.config.activation_memory_budget = 0.0


def drops(x):
    return torch.nn.functional.dropout(x, 0.5)


def get_inputs():
    return torch.ones(48, requires_grad=True)
