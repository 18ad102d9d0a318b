"""Compiles a few programs in the fork server, so that no child pays for PyTorch's lazy imports and tables."""

import os
import tempfile

from .runner import Runner

# Inference and training, static and dynamic shapes, a graph break, a mutation and a module.
_SCRIPT = """
import torch
from stalemate_worker import draws, filling, model_values, nudging, program_values, zero_feeding

torch._inductor.config.cpu_backend = CODEGEN
layer = torch.nn.Linear(8, 8)

def program(x, y, scale):
    y.add_(1)
    z = layer(x).tanh() * scale + torch.ones(8)
    return z.softmax(-1).t()[1:], torch.cat([z, y]).sum(0)

def with_break(x):
    y = x.to(torch.float64) + 1
    torch._dynamo.graph_break()
    return y

compiled = torch.compile(program, backend=BACKEND)
with torch.no_grad():
    compiled(torch.ones(4, 8), torch.ones(4, 8), 2)
compiled(torch.ones(5, 8), torch.ones(5, 8), 3)[0].sum().backward()
torch.compile(with_break, backend="eager")(torch.ones(3))
"""


def warm_up(runner: Runner, inductor: bool, codegen: str) -> None:
    """Nothing is checked and errors are ignored: a fault in the target is for a case to find."""
    backend = "inductor" if inductor else "aot_eager"
    script = _SCRIPT.replace("BACKEND", repr(backend)).replace("CODEGEN", repr(codegen))
    runner.rehearse(script, os.path.join(tempfile.gettempdir(), "warm-up"))
