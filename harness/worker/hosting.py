"""Hosts a user's model: loads its file, and turns what a call leaves into values that can be recorded."""

import ast
import contextlib
import enum
import os
import resource
import sys
import types
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.parameter import is_lazy

from .leaves import MAX_DEPTH, Sampled, Summary
from .scaffold import members, reached
from .user_files import enter, import_roots, package_of

# The same as in a reproducer.
MODULE_NAME = "user_model"

# The elements that one step may show of each root. A history has a dozen steps, and its evidence 17 runs.
ELEMENTS_OF_RESULT = 1 << 17
ELEMENTS_OF_OTHER_ROOT = 1 << 16
LEAST_ELEMENTS_OF_TENSOR = 256

_PLAIN = (bool, int, float, complex, str, bytes, enum.Enum, torch.dtype, torch.device, type(None))


class Host:
    """Of one file. Whatever the user's code does to a process stays, so that process runs no other script."""

    def __init__(self, path: str, working_folder: str) -> None:
        self._path = path
        self._working_folder = working_folder
        self._roots = import_roots(path, working_folder)

    def import_libraries(self) -> None:
        """Those that the file begins with, once for all children. An error shows when the file itself is run."""
        with contextlib.suppress(Exception), open(self._path, "rb") as file:
            for node in ast.parse(file.read()).body:
                if isinstance(node, (ast.Import, ast.ImportFrom)) and not self._is_own(node):
                    exec(compile(ast.Module([node], []), self._path, "exec"), {})

    def _is_own(self, node: ast.Import | ast.ImportFrom) -> bool:
        """The user's own modules may set knobs or draw weights, so each script imports them for itself."""
        if isinstance(node, ast.ImportFrom) and node.level:
            return True
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""]
        places = [os.path.join(root, name.partition(".")[0]) for name in names for root in self._roots]
        return any(os.path.exists(place) or os.path.exists(place + ".py") for place in places)

    def load_file(self) -> types.ModuleType:
        _, most = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        enter(self._path, self._working_folder)
        file = sys.modules[MODULE_NAME] = types.ModuleType(MODULE_NAME)
        file.__file__ = self._path
        file.__package__ = package_of(self._path)[1] or None
        sys.dont_write_bytecode = True
        with open(self._path, "rb") as source:
            code = compile(source.read(), self._path, "exec", dont_inherit=True)
        exec(code, vars(file))
        return file


def reseed(seed: int) -> None:
    """The generators whose draws a compiler may change. Python's is not among them."""
    torch.manual_seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)


def readable(getter: Callable[[], object]) -> object:
    """A knob's getter raises once a file has used the newer way to set it."""
    try:
        return getter()
    except RuntimeError:
        return "unreadable"


def _flatten(path: str, value: Any, into: dict[str, Any], above: tuple[int, ...] = ()) -> None:
    """Each path is a Python expression. No repr of an unknown object is kept, since it may print a tensor."""
    if isinstance(value, (torch.Tensor, *_PLAIN)):
        into[path] = value
    elif type(value).__module__ == "numpy" and value.dtype.kind in "biufc":
        into[path] = torch.tensor(value.copy())
    else:
        parts = [(way, member) for way, _, member in members(value)]
        if not parts and not callable(value) and not isinstance(value, types.ModuleType):
            parts = [(f".{name}", member) for name, member in getattr(value, "__dict__", {}).items()]
        into[path] = Summary(type(value).__name__, str(len(parts)))
        if len(above) < MAX_DEPTH and id(value) not in above:
            for way, member in parts:
                _flatten(path + way, member, into, (*above, id(value)))


def _within(values: dict[str, Any], elements: int) -> dict[str, Any]:
    """Samples the tensors that exceed an equal share. Only the number of entries decides it, as on the other side."""
    share = max(elements // max(len(values), 1), LEAST_ELEMENTS_OF_TENSOR)
    return {
        path: Sampled(x, share) if isinstance(x, torch.Tensor) and not x.is_nested and x.numel() > share else x
        for path, x in values.items()
    }


def _inputs_and_state(args: object, kwargs: object, model: object) -> list[dict[str, Any]]:
    inputs: dict[str, Any] = {}
    _flatten("args", args, inputs)
    _flatten("kwargs", kwargs, inputs)
    state = {name: x for name, x in reached(model).items() if not isinstance(x, torch.nn.Module) and not is_lazy(x)}
    return [inputs, {f"state{way}": value for way, _, value in members(state)}]


def after_call(returned: dict[str, object], args: object, kwargs: object, model: object) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for path, value in returned.items():
        _flatten(path, value, results)
    inputs, state = (_within(each, ELEMENTS_OF_OTHER_ROOT) for each in _inputs_and_state(args, kwargs, model))
    return _within(results, ELEMENTS_OF_RESULT) | inputs | state


def after_backward(args: object, kwargs: object, model: object) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    for values in _inputs_and_state(args, kwargs, model):
        leaves = {path: x for path, x in values.items() if isinstance(x, torch.Tensor) and x.is_leaf}
        shown |= _within({f"grad.{path}": x.grad for path, x in leaves.items()}, ELEMENTS_OF_OTHER_ROOT)
    return shown
