"""Convolutions with batch norm, which writes to its buffers, and dropout, which draws."""

import torch
from torch import nn


class Model(nn.Sequential):
    def __init__(self):
        super().__init__(
            nn.Conv2d(3, 8, 3, padding=1),
            nn.BatchNorm2d(8),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(8, 16, 3, bias=False),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Dropout(0.25),
            nn.Linear(16, 10),
        )


def get_inputs():
    return torch.randn(4, 3, 12, 12)
