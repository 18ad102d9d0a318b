"""Every kind of container, in the inputs and in the results. It has matrix products alone, which need no kernel."""

import dataclasses
import typing

import torch


class Pair(typing.NamedTuple):
    left: torch.Tensor
    right: torch.Tensor


@dataclasses.dataclass
class Batch:
    rows: torch.Tensor
    more: list


def products(batch, pair, *, named):
    y = batch.rows @ batch.more[0] @ pair.left
    return {"pair": Pair(y, y @ pair.right), "batch": Batch(y @ named["inner"][0], [y @ y])}


def get_inputs():
    a, b, c, d, e = torch.randint(-3, 4, (5, 2, 2)).float()
    return {
        "batch": Batch(a.clone(), [b.clone()]),
        "pair": Pair(c.clone(), d.clone()),
        "named": {"inner": (e.clone(),)},
    }
