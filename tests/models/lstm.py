"""A tagger with integer inputs and nested results. Dynamo does not trace nn.LSTM, and only the other paths do."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, words, width):
        super().__init__()
        self.embed = nn.Embedding(words, width)
        self.lstm = nn.LSTM(width, width, num_layers=2, batch_first=True)
        self.tag = nn.Linear(width, 5)

    def forward(self, tokens):
        states, last = self.lstm(self.embed(tokens))
        return self.tag(states).log_softmax(-1), last


def get_init_inputs():
    return {"words": 50, "width": 16}


def get_inputs():
    return [torch.randint(50, (3, 6))]
