"""Small functions, each with one trait that a check must cope with."""

import numpy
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


def draws_with_numpy():
    return torch.from_numpy(numpy.random.rand(2)), torch.ones(2)


def seeds_itself():
    torch.manual_seed(1)
    return torch.rand(2)


def returns_an_object():
    return torch.distributions.Normal(torch.ones(2), 1)


def branches():
    x = torch.ones(3)
    return torch.cond(x.sum() > 0, torch.exp, torch.neg, (x,)), torch.empty(3)


class Counts(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self._calls = 0

    def _scaled(self):
        return uses_a_global() * self._calls

    def forward(self):
        self._calls += 1
        return self._scaled()


class Unusual(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lazy = torch.nn.LazyLinear(2)
        self.scripted = torch.jit.script(torch.nn.Linear(2, 2))
        self.register_buffer("narrow", torch.ones(300, 300).to(torch.float8_e4m3fn))
        torch.backends.cuda.matmul.fp32_precision = "tf32"

    def _apply(self, function):
        return super()._apply(function)

    def forward(self):
        return self.scripted(self.lazy(torch.ones(1, 3)))


def fails():
    raise LookupError("the user's own words")


class NeedsArguments(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
