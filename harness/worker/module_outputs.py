"""Keeps what each module of a user's model returns: see fuzz/locate/error_profile.hpp."""

import functools
from typing import Any

import torch

from .leaves import is_plain_tensor
from .scaffold import reached

# A chart with more bars cannot be read, so the innermost modules are left out until there are no more.
MOST_MODULES = 160
ELEMENTS = 512


def _sample(x: torch.Tensor) -> torch.Tensor:
    return x.detach().flatten()[:: x.numel() // ELEMENTS | 1].clone()


class ModuleOutputs:
    def __init__(self, model: object) -> None:
        modules = {name: each for name, each in reached(model).items() if isinstance(each, torch.nn.Module)}
        depths = sorted(name.count(".") for name in modules)
        too_deep = depths[MOST_MODULES] if len(depths) > MOST_MODULES else None
        self._modules = {name: each for name, each in modules.items() if too_deep is None or name.count(".") < too_deep}
        self._outputs: dict[str, torch.Tensor] = {}
        for name, module in self._modules.items():
            module.register_forward_hook(functools.partial(self._keep, name))

    def _keep(self, name: str, _module: object, _inputs: object, output: Any) -> None:
        first = output[0] if isinstance(output, (tuple, list)) and output else output
        if isinstance(first, torch.Tensor) and first.is_floating_point():
            self._outputs[name] = _sample(first)

    def shown(self) -> dict[str, object]:
        """Each path ends in the module's name. An output's begins with its place in the order of the calls."""
        tensors = {f"{place:04} {name}": x for place, (name, x) in enumerate(self._outputs.items())}
        for name, module in self._modules.items():
            gradients = [x.grad for x in module.parameters(recurse=False) if x.grad is not None]
            tensors |= {f"grad {name}": _sample(x) for x in gradients[:1] if is_plain_tensor(x)}
        return dict(tensors)
