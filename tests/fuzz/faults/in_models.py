"""The backend `spoiling`, which runs Dynamo's graph with faults that tests/models/deep.py meets."""

import operator

import torch
import torch.nn.functional as F
from torch._dynamo import register_backend


def high_gradient(x):
    return x + 0.1 * (x - x.detach())


def wrong_near_a_third(x, *args, **kwargs):
    return F.hardswish(x) + ((x > 0.33) & (x < 0.34))


@register_backend
def spoiling(graph, example_inputs):
    for node in graph.graph.nodes:
        if node.target is F.silu:
            node.target = lambda x, **_: F.silu(x) * 1.02
        elif node.target is F.softplus:
            node.target = lambda *args: high_gradient(F.softplus(*args))
        elif node.target is F.hardswish:
            node.target = wrong_near_a_third
        elif node.target is operator.mul or node.target == "mul":
            if getattr(node.args[0], "target", None) is torch.erf:
                node.op, node.target = "call_function", lambda x, y: x * y + 0.5
        elif "halve" in str(node.target):
            node.target = torch.neg
    return lambda *args: torch.fx.Interpreter(graph).run(*args)
