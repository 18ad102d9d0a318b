"""The backend `uneven`: aot_eager, with one fault of each sort that `conform` must pin on a single cell."""

import os
from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo import register_backend
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func

aten = torch.ops.aten


def exp_with_wrong_tail(x: torch.Tensor) -> torch.Tensor:
    result = x.exp()
    if x.dtype is torch.float64:
        result.view(-1)[-1] += 1
    return result


def high_tanh_gradient(gradient: torch.Tensor, result: torch.Tensor) -> torch.Tensor:
    return aten.tanh_backward(gradient, result) * (1.01 if result.dtype is torch.float32 else 1)


def maximum_without_nan(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.where(x > y, x, y)


def ceil_that_crashes(x: torch.Tensor) -> torch.Tensor:
    if x.dtype is torch.int8:
        os.abort()
    return x.ceil()


def trunc_that_follows_a_knob(x: torch.Tensor) -> torch.Tensor:
    return x.trunc() + int(torch.is_anomaly_enabled())


def transposed_neg(x: torch.Tensor) -> torch.Tensor:
    return x.neg().mT.contiguous().mT if x.dtype is torch.int8 else x.neg()


REPLACEMENTS: dict[object, Callable[..., torch.Tensor]] = {
    aten.exp: exp_with_wrong_tail,
    aten.tanh_backward: high_tanh_gradient,
    aten.maximum: maximum_without_nan,
    aten.ceil: ceil_that_crashes,
    aten.trunc: trunc_that_follows_a_knob,
    aten.neg: transposed_neg,
}


def compile_graph(graph: torch.fx.GraphModule, example_inputs: object) -> Any:
    for node in graph.graph.nodes:
        operator = getattr(node.target, "overloadpacket", None)
        if operator is aten.floor and node.meta["val"].dtype is torch.int8:
            raise RuntimeError("no kernel for floor")
        node.target = REPLACEMENTS.get(operator, node.target)
    graph.recompile()
    return make_boxed_func(graph.forward)


def wrong_in_company(graph: torch.fx.GraphModule, example_inputs: object) -> Any:
    """Right for each operator alone. It spoils sin beside cos, and raises for tan beside sinh."""
    targets = {node.target for node in graph.graph.nodes}
    if {torch.tan, torch.sinh} <= targets:
        raise RuntimeError("cannot fuse")
    for node in graph.graph.nodes:
        if node.target is torch.sin and torch.cos in targets:
            node.target = torch.cos
    graph.recompile()
    return graph


register_backend(wrong_in_company)
register_backend(aot_autograd(fw_compiler=compile_graph), name="uneven")
torch._dynamo.disallow_in_graph(torch.signbit)
