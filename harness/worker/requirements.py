"""Checks that what a case names is in the target's own tables, before any of it is called."""

import functools
import operator

import torch

_FUNCTIONS_OF = ("torch.ops.", "torch.optim.", "torch.nn.", "torch.linalg.", "torch.fft.", "torch.special.")


@functools.cache
def _overridable() -> set[object]:
    """PyTorch's own list of the functions that work on tensors."""
    return {each for functions in torch.overrides.get_overridable_functions().values() for each in functions}


def require(names: str) -> None:
    for name in names.split():
        try:
            found = operator.attrgetter(name.removeprefix("torch."))(torch)
        except AttributeError:
            raise LookupError(f"PyTorch {torch.__version__} has no {name}") from None
        if name.startswith(_FUNCTIONS_OF) or ".config." in name or hasattr(torch.ops.aten, name.rpartition(".")[2]):
            continue
        if found not in _overridable():
            raise LookupError(f"{name} is none of the operators of PyTorch {torch.__version__}")
