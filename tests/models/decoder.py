"""One decode step, with a cache that is an object of its own."""

import torch


class Cache:
    def __init__(self, keys):
        self.keys, self.owner = [keys], self


def step(x, mask, cache):
    cache.keys[0] = torch.cat([cache.keys[0], x], 1)
    return (cache.keys[0].sum(2) * mask).t().contiguous()


def get_inputs():
    return torch.randn(2, 1, 3), torch.ones(2, 6), Cache(torch.randn(2, 5, 3))


class Huge(torch.nn.Linear):
    def __init__(self):
        super().__init__(10**6, 10**6, bias=False)
