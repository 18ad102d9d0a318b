"""One input has a dynamic size, one an unbacked size, and one no mark."""

import torch


def totals(dynamic, unbacked, counts):
    return dynamic.sum(0), unbacked.sum(0), counts * 2


def get_inputs():
    dynamic, unbacked = torch.randn(5, 2), torch.randn(7, 2)
    torch._dynamo.mark_dynamic(dynamic, 0)
    torch._dynamo.decorators.mark_unbacked(unbacked, 0)
    return dynamic, unbacked, torch.arange(3)
