"""Backends that triage must not take for one another, and a model for them."""

import os
import threading
from pathlib import Path

import torch
from torch._dynamo import register_backend

first_dtypes = []


def off_by_100(graph):
    return lambda *args: [result + 100 for result in graph(*args)]


def stale_plan(graph, example_inputs):
    """Once the default dtype has changed, it gives other strides for float64 and wrong values for the rest."""
    first_dtypes.append(torch.get_default_dtype())
    if first_dtypes[-1] == first_dtypes[0]:
        return graph
    if torch.float64 in (first_dtypes[0], first_dtypes[-1]):
        return lambda *args: [result.mT.contiguous().mT for result in graph(*args)]
    return off_by_100(graph)


def wrong_once(graph, example_inputs):
    marker = Path(os.environ["WRONG_ONCE"])

    def run(*args):
        if marker.exists():
            return graph(*args)
        marker.touch()
        return off_by_100(graph)(*args)

    return run


def lower_cos():
    raise RuntimeError("no room for the kernel")


def plan_sin():
    raise RuntimeError("freed twice")


def two_errors(graph, example_inputs):
    for node in graph.graph.nodes:
        {torch.cos: lower_cos, torch.sin: plan_sin}.get(node.target, list)()
    return graph


def two_wrong(graph, example_inputs):
    for node in graph.graph.nodes:
        node.target = {torch.cos: torch.cosh, torch.sin: torch.sinh}.get(node.target, node.target)
    graph.recompile()
    return graph


def never_returns(graph, example_inputs):
    threading.Event().wait()


for backend in (stale_plan, wrong_once, two_errors, two_wrong, never_returns):
    if backend.__name__ not in torch.compiler.list_backends(exclude_tags=()):
        register_backend(backend)


def Model(x):
    return x.sin()


def get_inputs():
    return [torch.randn(4, 8)]
