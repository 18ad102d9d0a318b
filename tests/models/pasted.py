"""A reproducer as people paste it in issues."""

import torch
import torch.nn.functional as F


@torch.compile(dynamic=True, options={"max_fusion_size": 8})
def right(x):
    return x.sin()


def wrong(x, w):
    return (F.silu(x @ w + 1).tanh() * 2).cumsum(0)


if __name__ == "__main__":
    x, w = torch.randn(6, 9, requires_grad=True), torch.randn(9, 5)
    right(x * 2).sum().backward()
    with torch.no_grad():
        right(w)
    torch.testing.assert_close(torch.compile(wrong, backend="spoiling")(x, w), wrong(x, w))
    raise SystemExit("not reproduced")
