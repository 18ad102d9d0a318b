"""The file that `stalemate check` is given for a live model. It is run from a folder that _saving.py has filled."""

import os
import sys
import types
from typing import Any

import torch


def _load(name: str) -> Any:
    return torch.load(os.path.join(os.path.dirname(__file__), f"{name}.pt"), weights_only=False)


_places = _load("places")
sys.path[:0] = _places["path"]
# Dynamo imports the module that a function names as its own. The caller's must not be run again for that.
sys.modules[_places["caller"]] = types.ModuleType(_places["caller"])
sys.modules[_places["caller"]].__file__ = __file__

Model = _load("model")


def get_inputs() -> Any:
    return types.SimpleNamespace(**dict(zip(("args", "kwargs"), _load("inputs"), strict=True)))
