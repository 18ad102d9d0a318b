"""Three gross faults, each where Inductor has a narrow known one, beside the backends of backends.py."""

import runpy
from pathlib import Path

import torch
from torch._inductor import lowering

runpy.run_path(str(Path(__file__).with_name("backends.py")))
aten = torch.ops.aten
divide = lowering.lowerings[aten.div.Tensor]
compile_graph = torch._TorchCompileInductorWrapper.__call__


def wrong_if_dynamic(self, graph, inputs, **options):
    compiled = compile_graph(self, graph, inputs, **options)
    is_dynamic = any(isinstance(each, torch.SymInt) for each in inputs)
    return (lambda *args: [result + 100 for result in compiled(*args)]) if is_dynamic else compiled


lowering.lowerings[aten.div.Tensor] = lambda left, right: lowering.mul(divide(left, right), 1.01)
lowering.lowerings[aten.copy_.default] = lambda destination, source, non_blocking=False: destination
torch._TorchCompileInductorWrapper.__call__ = wrong_if_dynamic
