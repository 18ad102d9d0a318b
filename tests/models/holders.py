"""Results and state in objects other than tuples, lists and dicts, and in dtypes that few operators take."""

import collections
import types

import torch
from torch.testing._internal.two_tensor import TwoTensor


class Slotted:
    __slots__ = ("__hidden", "shown")

    def __init__(self, shown, hidden):
        self.shown, self.__hidden = shown, hidden


def objects(x):
    a, b, c, d, e, f, g, h = (x + offset for offset in range(8))
    torch._dynamo.graph_break()
    return {
        "slots": Slotted(a, b),
        "deque": collections.deque([c]),
        "set": {d, e},
        "key": {f: None},
        "closure": lambda: g,
        "numpy": h.numpy(),
    }


def special_tensors(x):
    a, b, c = x + 1, x + 2, x + 3
    return wrap(a, b, c)


@torch.compiler.disable
def wrap(a, b, c):
    return {
        "nested": torch.nested.as_nested_tensor([a[:1], a], layout=torch.jagged),
        "sparse": b.to_sparse(),
        "wrapper": TwoTensor(c, c.clone()),
    }


def rare_dtypes(x):
    y = x.abs() * 8
    return y.to(torch.float8_e4m3fn), y.to(torch.float8_e5m2), y.to(torch.uint16), y.half().view(torch.complex32)


def with_generator(x):
    y = x + 1
    torch._dynamo.graph_break()
    return y, (each for each in [y])


class Remembers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.recent = collections.deque(maxlen=2)
        self.notes = types.SimpleNamespace(last=Slotted(None, None))

    def forward(self, x):
        self.recent.append(x + 1)
        self.notes.last.shown = x + 2


def get_inputs():
    return [torch.randn(3, 4)]
