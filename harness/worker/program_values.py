"""The values that a step of a generated program leaves, by path, ready to be recorded."""

import torch

from .describing import describe, described, sharing
from .leaves import Summary, shortened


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


def python_values(returned: dict[str, object], results: int, setup: dict[str, object]) -> dict[str, object]:
    """The results of a program of general Python, and the variables of its setup."""
    values: dict[str, object] = {}
    if "result" in returned:
        result = returned["result"]
        values["result.sharing"] = sharing(result=result, **setup)
        if results > 1 and isinstance(result, tuple):
            values |= {f"result[{index}]": described(each) for index, each in enumerate(result)}
        else:
            values["result"] = described(result)
    values |= {f"state.{name}": each if type(each) is torch.Tensor else describe(each) for name, each in setup.items()}
    return {path: Summary("described", shortened(x)) if isinstance(x, str) else x for path, x in values.items()}


def gradients(values: dict[str, object]) -> dict[str, object]:
    return {
        "grad." + path.removeprefix("state."): x.grad if x.is_leaf else None
        for path, x in values.items()
        if isinstance(x, torch.Tensor) and (x.is_floating_point() or x.is_complex())
    }
