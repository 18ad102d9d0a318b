"""The values that a step of a generated program leaves, by path, ready to be recorded."""

import torch


def contents(objects: dict[str, object]) -> dict[str, object]:
    """Opens modules and autocast objects, and shows a dict by its repr, which has the order of its entries."""
    values: dict[str, object] = {}
    for path, value in objects.items():
        if isinstance(value, torch.nn.Module):
            values |= value.state_dict(prefix=f"{path}.", keep_vars=True)
        elif isinstance(value, torch.autocast):
            values[f"{path}.fast_dtype"] = value.fast_dtype
        else:
            values[path] = repr(value) if isinstance(value, dict) else value
    return values


def gradients(values: dict[str, object]) -> dict[str, object]:
    return {
        "grad." + path.removeprefix("state."): x.grad if x.is_leaf else None
        for path, x in values.items()
        if isinstance(x, torch.Tensor) and (x.is_floating_point() or x.is_complex())
    }
