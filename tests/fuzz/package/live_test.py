"""What a user of the wheel writes. tests/fuzz/wheel_test.cpp copies it out of the checkout and runs it with pytest."""

import os

import pytest
import stalemate
import torch

SCALE = 2


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.act, self.norm = torch.nn.Linear(4, 4), torch.nn.SiLU(), torch.nn.BatchNorm1d(4)

    def forward(self, x, *, shift):
        return self.norm(self.act(self.first(scaled(x)))) + shift


def scaled(x):
    return x * SCALE


def test_model():
    model, x = Net(), torch.randn(5, 4)
    before = {name: value.clone() for name, value in model.state_dict().items()}
    generator = torch.get_rng_state()
    fault = os.environ.get("FAULT")
    backend = "spoiling" if fault else "aot_eager"
    report = stalemate.check(
        model, (x,), {"shift": 1.5}, backend=backend, imports=fault, histories="as given", fullgraph=True, out="out"
    )
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert torch.equal(generator, torch.get_rng_state())
    assert [finding.module for finding in report.findings] == (["act"] if fault else [])
    assert report.ok


def test_a_misspelt_option_is_an_error():
    with pytest.raises(stalemate.CheckError, match="fulgraph"):
        stalemate.check(scaled, torch.ones(2), fulgraph=True, out="out")
