"""The fault that `stalemate doctor` plants: every backend is handed `neg` where the program said `abs`."""

from typing import Any

import torch
from torch._dynamo.output_graph import OutputGraph

_call_user_compiler = OutputGraph.call_user_compiler


def _compile_with_fault(self: OutputGraph, module: torch.fx.GraphModule, *args: Any, **kwargs: Any) -> Any:
    for node in module.graph.nodes:
        if node.target is torch.abs:
            node.target = torch.neg
    module.recompile()
    return _call_user_compiler(self, module, *args, **kwargs)


OutputGraph.call_user_compiler = _compile_with_fault
