"""The transforms of corpus/calls/transforms.hpp. This file is never run: a script gets the pieces that it uses.

A piece runs from its heading, which has its family and its name, to the next. It defines through_NAME(f, x, y), where x
is floating. It gives f tensors with the shapes of x and y, and other elements only in the first, so any operator fits.
The pieces end up in reproducers, so they have neither annotations nor the formatter's blank lines.
"""

# mypy: disable-error-code="no-untyped-def, no-untyped-call, misc, untyped-decorator"
# ruff: noqa: E402, I001
import torch
from torch.utils.checkpoint import checkpoint

# fmt: off

# transform: control.cond
def through_cond(f, x, y):
    return torch.cond(x.flatten()[0] > 0, lambda a, b: f(a, b) * 2, lambda a, b: f(a, b) * 3, (x, y))

# transform: control.switch
from torch._higher_order_ops.switch import switch

def through_switch(f, x, y):
    branches = (lambda a, b: f(a, b) * 2, lambda a, b: f(a, b) * 3, lambda a, b: f(a, b) * 5)
    return switch((x.flatten()[0] > 0).long() + 1, branches, (x, y))

# transform: control.while_loop
def through_while_loop(f, x, y):
    def body(i, a, total):
        return i + 1, a * 0.5, total + f(a, y)
    return torch.while_loop(lambda i, a, total: i < 2, body, (torch.tensor(0), x.clone(), f(x, y) * 2))[2]

# transform: control.while_condition
def through_while_condition(f, x, y):
    def more(i, total):
        return (i < 2) & (f(x, y).numel() >= 0)
    return torch.while_loop(more, lambda i, total: (i + 1, total * 2), (torch.tensor(0), x * 2))[1]

# transform: control.while_stacked
from torch._higher_order_ops.while_loop import while_loop_stack_output_op

def through_while_stacked(f, x, y):
    def body(i, total):
        return i + 1, total + f(x, y)
    return while_loop_stack_output_op(lambda i, total: i < 2, body, (torch.tensor(0), f(x, y) * 2), ())[1].sum(0)

# transform: control.scan
from torch._higher_order_ops import scan

def through_scan(f, x, y):
    carry, outputs = scan(lambda a, row: (a * 0.5 + row, f(a, y) * 2), x.clone(), torch.stack([x / 4, x / 2]))
    return outputs + carry.flatten()[0]

# transform: control.scan_reverse
from torch._higher_order_ops import scan as scan_rows

def through_scan_reverse(f, x, y):
    rows = torch.stack([x, x / 2, x / 4], 1 if x.dim() else 0)
    return scan_rows(lambda a, row: (a + 1, f(row, y) * a), x.new_ones(()), rows, dim=min(x.dim(), 1), reverse=True)[1]

# transform: control.associative_scan
from torch._higher_order_ops import associative_scan

def through_associative_scan(f, x, y):
    rows = torch.stack([f(x, y), f(x / 2, y), f(x / 4, y)])
    return associative_scan(torch.add, rows, 0, reverse=True, combine_mode="generic")

# transform: control.pointwise_scan
from torch._higher_order_ops.associative_scan import associative_scan_op

def through_pointwise_scan(f, x, y):
    return associative_scan_op(lambda a, b: [a + b], [torch.stack([f(x, y), f(x / 2, y), f(x / 4, y)])], ())[0]

# transform: control.map
from torch._higher_order_ops import map as map_rows

def through_map(f, x, y):
    return map_rows(lambda a, b: f(a, b) * 2, torch.stack([x, x / 2]), y)

# transform: region.nested_region
@torch.compiler.nested_compile_region
def region(f, x, y):
    return f(x, y) * 2

def through_nested_region(f, x, y):
    return region(f, x, y) + region(f, x / 2, y)

# transform: region.checkpoint
def through_checkpoint(f, x, y):
    return checkpoint(f, x, y, use_reentrant=False)

# transform: region.wrap
def through_wrap(f, x, y):
    return torch.ops.higher_order.wrap(lambda a, b: f(a, b) * 2, x, y)

# transform: region.hints
def through_hints(f, x, y):
    return torch.ops.higher_order.hints_wrapper(lambda a, b: f(a, b) * 2, (x, y), {}, hints={"outer": True})

# transform: region.grad_disabled
def through_grad_disabled(f, x, y):
    return torch.ops.higher_order.wrap_with_set_grad_enabled(False, lambda a, b: f(a, b) * 2, x, y)

# transform: region.autocast_disabled
def through_autocast_disabled(f, x, y):
    return torch.ops.higher_order.wrap_with_autocast("cpu", torch.bfloat16, False, True, lambda a, b: f(a, b) * 2, x, y)

# transform: region.bypassing
from torch._higher_order_ops.wrap import dynamo_bypassing_wrapper

def unchanged(f):
    return f

def through_bypassing(f, x, y):
    return dynamo_bypassing_wrapper(unchanged, lambda a, b: f(a, b) * 2, x, y)

# transform: region.foreach_map
from torch._higher_order_ops import foreach_map

def through_foreach_map(f, x, y):
    # Outside the compiler it refuses tensors that require grad.
    each = foreach_map if torch.compiler.is_compiling() else map
    first, second = each(lambda a, b: a * b + 1, [f(x, y), x], [f(x / 2, y), x * 2])
    return first + second.flatten()[0]

# transform: region.out_dtype
from torch._higher_order_ops.out_dtype import out_dtype

def through_out_dtype(f, x, y):
    signs = (x.detach().flatten()[:4] > 0).to(torch.int8) * 100
    return f(x, y) * out_dtype(torch.ops.aten.mm.default, torch.int32, signs[None], signs[:, None])[0, 0]

# transform: region.flex_attention
from torch.nn.attention.flex_attention import flex_attention

def through_flex_attention(f, x, y):
    query = f(x, y).detach().flatten().repeat(256)[:256].view(1, 2, 8, 16).tanh()
    return flex_attention(query, query.flip(2), query * 2, lambda score, b, h, i, j: score + (i - 2 * j) / 4 * h)

# transform: func.vmap
def through_vmap(f, x, y):
    return torch.vmap(f, (0, None), randomness="same")(torch.stack([x, x / 2]), y)

# transform: func.vmap_last
def through_vmap_last(f, x, y):
    return torch.vmap(f, -1, -1, randomness="same")(torch.stack([x, x / 2], -1), torch.stack([y, y], -1))

# transform: func.grad
def through_grad(f, x, y):
    return torch.func.grad(lambda a: f(a, y).square().sum())(x)

# transform: func.jvp
def through_jvp(f, x, y):
    return torch.func.jvp(lambda a: f(a, y), (x,), (x.detach() + 1,))[1]

# transform: func.vjp
def through_vjp(f, x, y):
    result, pull_back = torch.func.vjp(lambda a: f(a, y), x)
    return pull_back(result.detach() + 1)[0]

# transform: func.jacrev
def through_jacrev(f, x, y):
    return torch.func.jacrev(lambda a: f(a, y).flatten()[:3])(x)

# transform: func.jacfwd
def through_jacfwd(f, x, y):
    return torch.func.jacfwd(lambda scale: f(x * scale[0] + scale[1], y), randomness="same")(x.new_tensor([1, 0]))

# transform: func.functional_call
class Scaled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def forward(self, f, y):
        return f(self.weight, y) * 2

scaled = Scaled()

def through_functional_call(f, x, y):
    return torch.func.functional_call(scaled, {"weight": x}, (f, y))

# transform: func.forward_ad
def through_forward_ad(f, x, y):
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(x, x.detach() + 1)
        return torch.autograd.forward_ad.unpack_dual(f(dual, y)).tangent

# transform: func.double_backward
def through_double_backward(f, x, y):
    first = torch.func.grad(lambda a: f(a, y).square().sum())
    return torch.func.grad(lambda a: first(a).square().sum())(x)

# transform: rules.own_backward
class OwnBackward(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x):
        return x.clone()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx, gradient):
        return gradient * (ctx.saved_tensors[0] + 3)

def through_own_backward(f, x, y):
    return f(OwnBackward.apply(x), y)

# transform: rules.own_jvp
class OwnJvp(torch.autograd.Function):
    @staticmethod
    def forward(x):
        return x.clone()

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 3

    @staticmethod
    def jvp(ctx, tangent):
        return tangent * 5

    @staticmethod
    def vmap(info, dims, x):
        return x.clone(), dims[0]

def through_own_jvp(f, x, y):
    return f(OwnJvp.apply(x), y)

# transform: subclass.subclass
class Marked(torch.Tensor):
    pass

def through_subclass(f, x, y):
    marked = x.as_subclass(Marked)
    torch._dynamo.graph_break()
    return f(marked, y).as_subclass(torch.Tensor)

# transform: subclass.wrapper_subclass
from torch.testing._internal.two_tensor import TwoTensor

def through_wrapper_subclass(f, x, y):
    both = TwoTensor(x.detach().clone(), x.detach() / 2)
    torch._dynamo.graph_break()
    result = f(both, y)
    return result.a + result.b * 2

# transform: subclass.jagged
def through_jagged(f, x, y):
    rows = torch.nested.nested_tensor_from_jagged(torch.stack([x, x / 2, x / 4]), torch.tensor([0, 1, 3]))
    return f(rows, y).values()

# transform: subclass.jagged_input
def through_jagged_input(f, x, y):
    rows = torch.nested.nested_tensor_from_jagged(torch.stack([x, x / 2, x / 4]), torch.tensor([0, 1, 3]))
    torch._dynamo.graph_break()
    return f(rows, y).values()
