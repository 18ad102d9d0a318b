"""Models whose results are easy to excuse too much: they draw, mask, validate, or change by very little."""

import torch
from torch import nn


class Autoencoder(nn.Module):
    """One result follows a draw, and the other does not."""

    def __init__(self):
        super().__init__()
        self.down, self.up = nn.Linear(6, 2), nn.Linear(2, 6)

    def forward(self, x):
        code = self.down(x)
        return self.up(code + torch.randn_like(code)), code


def partly_random(x):
    return torch.cat([x.sin(), nn.functional.dropout(x * 100, 0.2)])


def masked_logits(x):
    return x.masked_fill(torch.arange(6) % 3 == 0, -1e9).log_softmax(-1)


def wide_softmax(x):
    """Every element is below 1e-5."""
    return (x.flatten().repeat(10_000) / 8).softmax(0)


def tiny_deviation(x):
    return (x * 1e-28).std()


def complex_inverse(x):
    return torch.linalg.pinv(torch.complex(x[:, :3], x[:, 3:]))


class Policy(nn.Module):
    """Categorical refuses probabilities whose sum a nudge has moved."""

    def __init__(self):
        super().__init__()
        self.actions = nn.Linear(6, 96)

    def forward(self, x):
        choice = torch.distributions.Categorical(probs=self.actions(x).softmax(-1), validate_args=True)
        return choice.log_prob(torch.zeros(len(x), dtype=torch.int64))


learner = nn.Sequential(nn.Linear(6, 12), nn.GELU(), nn.Linear(12, 1))
optimizer = torch.optim.AdamW(learner.parameters(), lr=1e-4)


def training_step(x):
    optimizer.zero_grad()
    loss = learner(x).square().mean()
    loss.backward()
    optimizer.step()
    return loss.detach()


def get_inputs():
    return [torch.randn(4, 6)]
