"""Small functions, each with one trait that a check must cope with."""

import torch

layer = torch.nn.Linear(2, 2)


def leaves_open():
    partly = torch.empty(4)
    partly[0] = 1
    return {"empty": torch.empty(3), "partly": partly, "drawn": torch.rand(2), "ones": torch.ones(2)}


def uses_a_global():
    return layer(torch.ones(2, dtype=layer.weight.dtype))


def needs_float32():
    return torch.ones(2).view(torch.int32).view(2)


def fails():
    raise LookupError("the user's own words")


class NeedsArguments(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
