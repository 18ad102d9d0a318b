"""A change to PyTorch: Dynamo traces `torch.erfc` as `torch.erf`."""

import torch
from torch._dynamo.output_graph import OutputGraph

create_node = OutputGraph.create_proxy


def create_proxy(graph, kind, target, *args, **kwargs):
    if target is torch.erfc:
        target = torch.erf
    if target is torch.mkldnn_convolution:
        raise NotImplementedError
    return create_node(graph, kind, target, *args, **kwargs)


OutputGraph.create_proxy = create_proxy
