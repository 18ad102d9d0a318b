"""A pre-norm block with causal attention, a padding mask and a keyword argument."""

import torch
from torch import nn
from torch.nn import functional


class Model(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.before_attention = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)
        self.before_mlp = nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x, keep):
        batch, length, _ = x.shape
        parts = self.query_key_value(self.before_attention(x)).view(batch, length, 3, self.heads, -1)
        attended = functional.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4), is_causal=True)
        x = x + self.project(attended.transpose(1, 2).flatten(2))
        return (x + self.mlp(self.before_mlp(x))).masked_fill(~keep.unsqueeze(-1), 0)


def get_init_inputs():
    return [32, 4]


def get_inputs():
    return {"x": torch.randn(3, 10, 32), "keep": torch.rand(3, 10) > 0.2}
