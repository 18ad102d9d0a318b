"""Backends that each get one operator slightly wrong, and round as eager does elsewhere."""

from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo import register_backend
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func

aten = torch.ops.aten


def plant(operator: Any) -> Callable[[Callable[..., Any]], None]:
    """Registers a backend, named after the decorated function, that calls it in place of the operator."""

    def register(wrong: Callable[..., Any]) -> None:
        def compile_graph(graph: torch.fx.GraphModule, example_inputs: object) -> Any:
            for node in graph.graph.nodes:
                if getattr(node.target, "overloadpacket", None) is operator:
                    node.target = wrong
            graph.recompile()
            return make_boxed_func(graph.forward)

        register_backend(aot_autograd(fw_compiler=compile_graph), name=wrong.__name__)

    return register


@plant(aten.tanh_backward)
def high_gradient(gradient: torch.Tensor, result: torch.Tensor) -> torch.Tensor:
    return aten.tanh_backward(gradient, result) * 1.01


@plant(aten.exp)
def wrong_last_lane(x: torch.Tensor) -> torch.Tensor:
    result = x.exp()
    result[-1] = result[-2]
    return result


@plant(aten.maximum)
def dropped_nan(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.where(x > y, x, y)


@plant(aten.floor_divide)
def truncated_quotient(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.div(x, y, rounding_mode="trunc")


@plant(aten.var)
def biased_variance(x: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    return torch.var(x, *args, **(kwargs | {"correction": 0}))


@plant(aten.round)
def halves_rounded_up(x: torch.Tensor) -> torch.Tensor:
    return (x + 0.5).floor()


@plant(aten.mul)
def flushed_denormals(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.where(x.abs() < torch.finfo(x.dtype).tiny, 0, x) * y


# The rest are correct: they settle what PyTorch leaves open the other way.


@plant(aten.relu)
def negative_zeros(x: torch.Tensor) -> torch.Tensor:
    return torch.where(x == 0, -x, x.relu())


@plant(aten.argmax)
def nan_is_least(x: torch.Tensor, *args: Any) -> torch.Tensor:
    return torch.argmax(x.nan_to_num(-torch.inf), *args)


@plant(aten.log)
def nan_of_other_sign(x: torch.Tensor) -> torch.Tensor:
    return torch.where(x < 0, -x.log(), x.log())


@plant(aten.tanh)
def one_step_high(x: torch.Tensor) -> torch.Tensor:
    return x.tanh().nextafter(torch.full_like(x, torch.inf))


@plant(aten.threshold_backward)
def nan_is_inactive(gradient: torch.Tensor, result: torch.Tensor, threshold: float) -> torch.Tensor:
    return torch.where(result > threshold, gradient, 0)


@plant(aten.pow)
def general_power(x: torch.Tensor, exponent: float) -> torch.Tensor:
    return x.pow(torch.full_like(x, exponent))


@plant(aten.var_mean)
def plain_mean(x: torch.Tensor, *args: Any, **kwargs: Any) -> tuple[torch.Tensor, torch.Tensor]:
    variance, mean = aten.var_mean(x, *args, **kwargs)
    return variance, x.mean().expand_as(mean)


@plant(aten.softshrink_backward)
def masks_by_product(gradient: torch.Tensor, x: torch.Tensor, limit: float) -> torch.Tensor:
    return gradient * (x.abs() > limit)


@plant(aten.elu)
def elu_by_exp(x: torch.Tensor, alpha: float = 1, scale: float = 1) -> torch.Tensor:
    return torch.where(x > 0, x, alpha * (x.exp() - 1)) * scale


@plant(aten.abs)
def modulus_one_step_high(x: torch.Tensor) -> torch.Tensor:
    return x.abs().nextafter(torch.tensor(torch.inf))
