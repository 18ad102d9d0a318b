"""A backend that ignores an option of some operators. Its index_copy keeps the first of two writes, and loses a 7."""

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd

aten = torch.ops.aten


def index_copy(x, dim, index, source):
    return x.index_copy(dim, index.flip(0), source.masked_fill(source == 7, 0).flip(dim))


CARELESS = {
    aten.elu.default: lambda x, alpha=1, *rest: aten.elu(x, 1, *rest),
    aten.triu.default: lambda x, diagonal=0: aten.triu(x),
    aten.baddbmm.default: lambda *tensors, beta=1, alpha=1: aten.baddbmm(*tensors, alpha=alpha),
    aten.index_copy.default: index_copy,
}


class Careless(torch.fx.Interpreter):
    def call_function(self, target, args, kwargs):
        return CARELESS.get(target, target)(*args, **kwargs)


def compile_graph(graph, _):
    return make_boxed_func(lambda *args: Careless(graph).run(*args))


torch._dynamo.register_backend(aot_autograd(fw_compiler=compile_graph), name="careless")
