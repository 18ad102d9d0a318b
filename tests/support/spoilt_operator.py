"""Makes one operator grossly wrong in whatever is captured. The file "operator", beside this one, has its Python."""

import functools
import re
from pathlib import Path

import torch
from torch._dynamo.output_graph import OutputGraph
from torch.utils._pytree import tree_map_only


def is_named(name):
    return name.strip("_") in {
        word.strip("_") for word in re.findall(r"\w+", Path(__file__).with_name("operator").read_text())
    }


def spoilt(tensor):
    return ~tensor if tensor.dtype == torch.bool else tensor * 2 + 50


def call_spoilt(function, *args, **kwargs):
    result = function(*args, **kwargs) if callable(function) else getattr(args[0], function)(*args[1:], **kwargs)
    if result is None or (args and result is args[0]):
        args[0].copy_(spoilt(args[0]))
        return result
    return tree_map_only(torch.Tensor, spoilt, result)


def spoil_node(node):
    def wrong(*args, target=node.target, **kwargs):
        return call_spoilt(target, *args, **kwargs)

    node.op, node.target = "call_function", wrong


def compile_spoilt(self, module, *args, compile_graph=OutputGraph.call_user_compiler, **kwargs):
    calls = [node for node in module.graph.nodes if node.op in ("call_function", "call_method")]
    named = [node for node in calls if is_named(getattr(node.target, "__name__", str(node.target)))]
    # An operator that is spelt with a symbol, or that works on Python values, shows in the last tensor of the graph.
    for node in named or [node for node in calls if torch.is_tensor(node.meta.get("example_value"))][-1:]:
        spoil_node(node)
    module.recompile()
    return compile_graph(self, module, *args, **kwargs)


class Spoiling(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        call = functools.partial(call_spoilt, function) if is_named(function.__name__) else function
        return call(*args, **(kwargs or {}))


def capturing_spoilt(capture):
    def run(*args, **kwargs):
        with Spoiling():
            return capture(*args, **kwargs)

    return run


OutputGraph.call_user_compiler = compile_spoilt
torch.jit.trace = capturing_spoilt(torch.jit.trace)
torch.export.export = capturing_spoilt(torch.export.export)
