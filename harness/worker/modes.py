"""The base of the modes that see each ATen operator of an eager run."""

import contextlib
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

# A mode runs with these turned off. The operators that an operator calls would then ignore a tensor's conjugate bit.
_LAZY_BITS = (torch._C.DispatchKey.Conjugate, torch._C.DispatchKey.Negative, torch._C.DispatchKey.ZeroTensor)


class OperatorMode(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def apply(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def __torch_dispatch__(self, op: Any, types: object, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        with contextlib.ExitStack() as guards:
            for key in _LAZY_BITS:
                guards.enter_context(torch._C._SetExcludeDispatchKeyGuard(key, False))
            return self.apply(op, args, kwargs or {})
