"""A backend for float32 and a few ATen operators, whose `sub` ignores `alpha`. `partial_fallback` declines silently."""

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd

aten = torch.ops.aten
ACCEPTED = {aten.add, aten.sub, aten.mul, aten.neg, aten.mm, aten.t, aten.view, aten.expand, aten.sum, aten.detach}


class Device(torch.fx.Interpreter):
    def call_function(self, target, args, kwargs):
        return super().call_function(target, args, {} if target is aten.sub.Tensor else kwargs)


def accepts(node):
    dtype = getattr(node.meta.get("val"), "dtype", torch.float32)
    return dtype == torch.float32 and getattr(node.target, "overloadpacket", aten.add) in ACCEPTED


def raising(graph, inputs):
    if not all(map(accepts, graph.graph.nodes)):
        raise NotImplementedError("not on this device")
    return make_boxed_func(lambda *args: Device(graph).run(*args))


def falling_back(graph, inputs):
    return raising(graph, inputs) if all(map(accepts, graph.graph.nodes)) else make_boxed_func(graph.forward)


torch._dynamo.register_backend(aot_autograd(fw_compiler=raising), name="partial")
torch._dynamo.register_backend(aot_autograd(fw_compiler=falling_back), name="partial_fallback")
