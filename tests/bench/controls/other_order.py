"""A correct backend, `other_order`, that rounds differently from eager wherever a compiler may.

It runs Inductor's decompositions, adds from the other end, multiplies matrices in two halves, divides by multiplying
with the reciprocal, contracts a multiplication into the addition that uses it, and keeps half-precision intermediates
in float32. A value, gradient or mutation finding that it gives, and a decomposition does not explain, is a false alarm.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo import register_backend
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._inductor.decomposition import select_decomp_table
from torch.fx import GraphModule, Interpreter, Node

aten = torch.ops.aten

WIDE = (torch.float32, torch.float64)
HALF = (torch.float16, torch.bfloat16)
CASTS = (torch.ops.prims.convert_element_type.default, aten._to_copy.default)


def has_dtype(value: object, dtypes: tuple[torch.dtype, ...]) -> bool:
    return isinstance(value, torch.Tensor) and value.dtype in dtypes


def reversed_sum(x: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    dims = args[0] if args and args[0] else range(x.dim())
    return torch.sum(x.flip(list(dims)), *args, **kwargs)


def split_product(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    half = left.shape[-1] // 2
    return left[..., half:] @ right[..., half:, :] + left[..., :half] @ right[..., :half, :]


def times_reciprocal(x: torch.Tensor, divisor: torch.Tensor | float) -> torch.Tensor:
    reciprocal = torch.as_tensor(divisor, dtype=x.dtype).reciprocal()
    normal = reciprocal.isfinite() & (reciprocal.abs() >= torch.finfo(x.dtype).tiny)
    return torch.where(normal, x * reciprocal, x / divisor)


REORDERED: dict[object, Callable[..., torch.Tensor]] = {
    aten.sum.default: reversed_sum,
    aten.sum.dim_IntList: reversed_sum,
    aten.mm.default: split_product,
    aten.bmm.default: split_product,
    aten.div.Tensor: times_reciprocal,
}


class OtherOrder(Interpreter):  # type: ignore[misc]
    """Runs each node as it is, for the result's metadata, and then overwrites the elements."""

    def __init__(self, graph: GraphModule) -> None:
        super().__init__(graph)
        self.unrounded: dict[Node, torch.Tensor] = {}

    def run_node(self, n: Node) -> Any:
        result = super().run_node(n)
        if n.op != "call_function" or not isinstance(result, torch.Tensor):
            return result
        args, kwargs = self.fetch_args_kwargs_from_env(n)
        with torch.autocast("cpu", enabled=False):
            if n.target in REORDERED and result.dtype in WIDE and has_dtype(args[0], (result.dtype,)):
                result.copy_(REORDERED[n.target](*args, **kwargs))
            elif n.target in CASTS and result.dtype in HALF and has_dtype(args[0], (torch.float32,)):
                self.unrounded[n] = args[0].clone()
            elif n.target in CASTS and result.dtype in WIDE and n.args[0] in self.unrounded:
                result.copy_(self.unrounded[n.all_input_nodes[0]])
            elif is_functional_pointwise(n.target):
                self.fuse(n, args, kwargs, result)
        return result

    def fuse(self, node: Node, args: tuple[Any, ...], kwargs: dict[str, Any], result: torch.Tensor) -> None:
        """Computes a pointwise node from operands that were never rounded to their dtype."""
        operation: Any = node.target
        if result.dtype in HALF:
            operands = [
                self.unrounded.get(source, value).float() if has_dtype(value, (result.dtype,)) else value
                for source, value in zip(node.args, args, strict=True)
                if isinstance(source, Node) or not isinstance(value, torch.Tensor)
            ]
            self.unrounded[node] = operation(*operands, **kwargs)
            result.copy_(self.unrounded[node])
        elif result.dtype == torch.float32 and all(has_dtype(value, (result.dtype,)) for value in args):
            if operation is aten.mul.Tensor:
                self.unrounded[node] = args[0].double() * args[1].double()
            elif operation in (aten.add.Tensor, aten.sub.Tensor) and node.args[0] in self.unrounded:
                result.copy_(operation(self.unrounded[node.all_input_nodes[0]], args[1].double(), **kwargs))


def is_functional_pointwise(target: object) -> bool:
    return (
        isinstance(target, torch._ops.OpOverload)
        and torch.Tag.pointwise in target.tags
        and not target._schema.is_mutable
    )


def compile_graph(graph: GraphModule, example_inputs: list[torch.Tensor]) -> Any:
    def run(*args: Any) -> Any:
        return OtherOrder(graph).run(*args)

    return make_boxed_func(run)


register_backend(aot_autograd(fw_compiler=compile_graph, decompositions=select_decomp_table), name="other_order")
