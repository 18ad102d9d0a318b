"""The base of the modes that see each ATen operator of an eager run."""

import contextlib
import functools
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

# A mode runs with these turned off. The operators that an operator calls would then ignore a tensor's conjugate bit.
_LAZY_BITS = (torch._C.DispatchKey.Conjugate, torch._C.DispatchKey.Negative, torch._C.DispatchKey.ZeroTensor)

COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


@functools.cache
def is_composite(op: Any) -> bool:
    """Whether it is only made of other operators."""
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), COMPOSITE))


def name_of(op: Any) -> str:
    """Without its overload, and without the mark of an operator that works in place."""
    return str(op.overloadpacket.__name__).removesuffix("_")


def arguments_of(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Those that are given, by their names in the schema."""
    return {formal.name: each for formal, each in zip(op._schema.arguments, args, strict=False)} | kwargs


class OperatorMode(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def apply(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def __torch_dispatch__(self, op: Any, types: object, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        with contextlib.ExitStack() as guards:
            for key in _LAZY_BITS:
                guards.enter_context(torch._C._SetExcludeDispatchKeyGuard(key, False))
            return self.apply(op, args, kwargs or {})
