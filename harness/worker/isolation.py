"""Undoes what a script has done to the process, and checks that it is undone."""

import contextlib
import copy
import os
import random
import sys
import types
from typing import Any, cast

import torch
import torch._dynamo
import torch._functorch.config
import torch._inductor.config
import torch._inductor.utils
from torch._dynamo import convert_frame, eval_frame, symbolic_convert
from torch._dynamo.utils import counters
from torch._library import custom_ops
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.compiler._cache import CacheArtifactManager
from torch.utils._config_module import ConfigModule

from .kernel_choices import KernelChoices
from .refusal import UnusableTargetError

# The same for every script, so that no cache key or message depends on which job this is.
MODULE_NAME = "stalemate_case"


def has_compiled() -> bool:
    """Whether the compiler has run since it was last reset."""
    return bool(convert_frame.input_codes.seen or FakeTensorMode.cache or any(counters.values()))


def _forget_script_module() -> None:
    """Dynamo leaves it among the globals of PyTorch's own modules, and then refuses another of its name."""
    for module in list(sys.modules.values()):
        if type(module) is types.ModuleType:
            vars(module).pop(f"__import_{MODULE_NAME}", None)


def reset_compiler() -> None:
    """Empties every cache in memory that holds something of a program."""
    torch._dynamo.reset()
    torch._inductor.utils.clear_caches()
    FakeTensorMode.cache_clear()
    CacheArtifactManager.clear()
    _forget_script_module()
    counters.clear()
    # aot_compile would guard on the global state of whatever torch.compile saw last.
    convert_frame.initial_global_state = None
    # Dynamo remembers modules by name, and every script has the same one.
    with contextlib.suppress(AttributeError):
        symbolic_convert._import_module.cache_clear()


class ConfigJournal:
    """Notes which entries of PyTorch's config modules are assigned, so that a reset visits only those."""

    def __init__(self) -> None:
        modules = [module for module in list(sys.modules.values()) if issubclass(type(module), ConfigModule)]
        self._originals: dict[Any, dict[str, object]] = {
            module: cast(Any, module).get_config_copy() for module in modules
        }
        self._assigned: set[tuple[Any, str]] = set()
        assign = ConfigModule.__setattr__

        def assign_and_note(module: Any, name: str, value: object) -> None:
            self._assigned.add((module, name))
            assign(module, name, value)

        ConfigModule.__setattr__ = assign_and_note

    def inductor_changes(self) -> str:
        """Equal at two moments only if Inductor's config is."""
        config = torch._inductor.config
        return repr(sorted((name, getattr(config, name)) for module, name in self._changed() if module is config))

    def restore(self) -> None:
        for module, name in self._changed():
            setattr(module, name, copy.deepcopy(self._originals[module][name]))
        self._assigned.clear()

    def _changed(self) -> list[tuple[Any, str]]:
        return [
            (module, name)
            for module, name in self._assigned
            if name in self._originals.get(module, ()) and getattr(module, name) != self._originals[module][name]
        ]


class StartingState:
    """The state in which every script starts: that of the process when this was made, with the knobs reset."""

    def __init__(self, knob_reset: str, knob_probe: str) -> None:
        self._knob_reset = compile(knob_reset, "<knob reset>", "exec")
        self._knob_probe = compile(knob_probe or "None", "<knob probe>", "eval")
        self._names = {"torch": torch}
        self._stance = eval_frame._stance
        self.config = ConfigJournal()
        self._expected: object = None
        self.settle()

    def settle(self) -> None:
        """Takes the present state, once reset, as the one to expect."""
        try:
            self._reset()
            self._expected = self._probe()
        except Exception as error:
            raise UnusableTargetError(f"this PyTorch's global state cannot be reset: {error!r}") from error

    def restore(self) -> bool:
        """Returns whether the process is fit to run another script."""
        try:
            self._reset()
            # OpenMP's threads keep state of their own, such as denormal flushing, that no reset reaches.
            return self._probe() == self._expected and _thread_count() == 1
        except Exception:
            return False

    def _reset(self) -> None:
        self.config.restore()
        eval_frame._stance = self._stance
        KernelChoices.wide_indices, KernelChoices.splits, KernelChoices.blocks = False, 0, ""
        _remove_custom_operators()
        exec(self._knob_reset, self._names)
        torch.clear_autocast_cache()
        torch.default_generator.manual_seed(0)
        random.seed(0)

    def _probe(self) -> object:
        environment = dict(os.environ._data)  # type: ignore[attr-defined]  # Decoding it would cost more than the rest.
        environment.pop(b"TORCHINDUCTOR_CACHE_DIR", None)
        return (
            repr(eval(self._knob_probe, self._names)),
            torch._C._len_torch_function_stack(),
            torch._C._len_torch_dispatch_stack(),
            torch._C._dispatch_tls_local_include_set().raw_repr(),
            torch._C._dispatch_tls_local_exclude_set().raw_repr(),
            torch._C._functorch.peek_interpreter_stack() is None,
            _autocast_depth(),
            torch.compiler.is_compiling(),
            {name: value for name, value in environment.items() if name.startswith((b"TORCH", b"ATEN", b"CXX"))},
        )


def _remove_custom_operators() -> None:
    """Those of the script only: PyTorch defines some of its own on first use."""
    for name, definition in list(custom_ops.OPDEFS.items()):
        if getattr(definition._init_fn, "__module__", None) == MODULE_NAME:
            del custom_ops.OPDEFS[name]
            definition._lib._destroy()


def _autocast_depth() -> int:
    torch.autocast_increment_nesting()
    return int(torch.autocast_decrement_nesting())


def _thread_count() -> int:
    return os.stat("/proc/self/task").st_nlink - 2
