"""The effective configuration of the compiler, as PyTorch's config modules hold it."""

import re
import sys
import zlib
from typing import Any

import torch._dynamo.config
import torch._functorch.config
import torch._inductor.config

_MODULES = (
    "torch._dynamo.config",
    "torch._functorch.config",
    "torch._inductor.config",
    "torch.compiler.config",
    "torch.fx.experimental._config",
)

# With one of these on, a call runs eagerly or on another backend, and nothing says so.
_BLINDING = ("disable", "suppress_errors", "debug_backend_override")


def undo_blinding_settings() -> list[str]:
    """Turns them off, and returns the names of those that were on."""
    config = torch._dynamo.config
    names = [name for name in _BLINDING if getattr(config, name, False)]
    for name in names:
        setattr(config, name, type(getattr(config, name))())
    return [f"torch._dynamo.config.{name}" for name in names]


def _describe(value: object) -> str:
    """The same in every run, and free of paths, which could identify the user."""
    if value is None or isinstance(value, (bool, int, float)):
        return repr(value)
    if isinstance(value, str):
        is_word = re.fullmatch(r"[\w.,-]{0,40}", value)
        return repr(value) if is_word else f"<text {zlib.crc32(value.encode(errors='replace')):08x}>"
    return f"<{type(value).__name__}>"


def changed_settings() -> dict[str, str]:
    changed = {}
    for module_name in filter(sys.modules.__contains__, _MODULES):
        module: Any = sys.modules[module_name]
        for name, entry in module._config.items():
            if entry.alias is None and (value := getattr(module, name, entry.default)) != entry.default:
                changed[f"{module_name}.{name}"] = _describe(value)
    return changed


def boolean_settings() -> dict[str, bool]:
    """Every switch of Dynamo, AOTAutograd and Inductor, with its default."""
    modules: list[Any] = [torch._dynamo.config, torch._functorch.config, torch._inductor.config]
    return {
        f"{module.__name__}.{name}": entry.default
        for module in modules
        for name, entry in module._config.items()
        if entry.alias is None and isinstance(entry.default, bool)
    }
