"""Backends that spoil the results of whole graphs, and some correct ones that draw other random numbers."""

import torch
from torch._dynamo import register_backend
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func


def on_outputs(change):
    """Registers a backend, named after the decorated function, that applies it to each floating output of a graph."""

    def backend(graph, example_inputs):
        def run(*args):
            return [change(y) if isinstance(y, torch.Tensor) and y.dtype != torch.bool else y for y in graph(*args)]

        return run

    register_backend(backend, name=change.__name__)
    return change


@on_outputs
def doubled(y):
    return y * 2 if y.element_size() > 1 and y.dtype.is_floating_point else (y.view(torch.uint8) ^ 8).view(y.dtype)


@on_outputs
def without_results(y):
    return None


@on_outputs
def all_zeros(y):
    return y * 0


@on_outputs
def widest_too_large(y):
    return y + 1000 if y.shape[-1] == 6 else y


@on_outputs
def wrong_where_unmasked(y):
    return y.where(y < -1e6, -y)


@on_outputs
def huge_gradients(y):
    if y.requires_grad:
        y.register_hook(lambda gradient: None if gradient is None else gradient * 1000)
    return y


def unchanged(graph, example_inputs):
    return make_boxed_func(graph)


def all_nan(graph, example_inputs):
    return make_boxed_func(lambda *args: [None if g is None else g * torch.nan for g in graph(*args)])


def high_roots(graph, example_inputs):
    for node in graph.graph.nodes:
        if node.target is torch.ops.aten.sqrt.default:
            node.target = lambda x: x.sqrt() * (1.02 if x.dim() else 1)
    graph.recompile()
    return make_boxed_func(graph.forward)


register_backend(aot_autograd(fw_compiler=unchanged, bw_compiler=all_nan), name="nan_gradients")
register_backend(aot_autograd(fw_compiler=high_roots), name="high_roots")


def with_own_generator(name, change):
    """Its draws follow the seed, and it leaves PyTorch's generator where eager does."""

    def backend(graph, example_inputs):
        def run(*args):
            with torch.random.fork_rng():
                torch.manual_seed(torch.initial_seed() + 12345)
                outputs = [change(y) for y in graph(*args)]
            graph(*args)
            return outputs

        return run

    register_backend(backend, name=name)


with_own_generator("other_draws", lambda y: y)
with_own_generator("other_draws_too_large", widest_too_large)
with_own_generator("other_draws_shifted", lambda y: y + 0.01)
