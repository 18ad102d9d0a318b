"""The delivery paths beside torch.compile: which of them this build has, and how a script's program takes one."""

import importlib
from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo.utils import counters

from .witness import Witness


def _why_no_nativert() -> str:
    """Some builds have the class and no constructor. One that has both fails only for want of the file."""
    try:
        importlib.import_module("torch._C._nativert").PyModelRunner("", "model")
    except (ImportError, AttributeError, TypeError):
        return "this build has no NativeRT"
    except RuntimeError:
        pass
    return ""


def missing_paths(compiler: str) -> dict[str, str]:
    """Why each path that cannot be used cannot."""
    reasons = {
        "aoti": "" if compiler else "there is no C++ compiler",
        "precompile": "" if hasattr(torch.compiler, "load_compiled_function") else "this build has no aot_compile",
        "nativert": _why_no_nativert(),
        "jit-trace": "" if hasattr(torch.jit, "trace") else "this build has no torch.jit.trace",
    }
    return {path: reason for path, reason in reasons.items() if reason}


class Delivered:
    """Stands for a program, which it captures and loads at the first call: see harness/emitter/delivery.hpp.

    A failure to do so is raised again at each later call, and not paid for again.
    """

    def __init__(self, witness: Witness, capture: Callable[..., Any], load: Callable[..., Any], model: object) -> None:
        self._witness = witness
        self._capture = capture
        self._load = load
        self._model = model
        self._captured = False
        self._loaded: Any = None
        self._failure: Exception | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._loaded is None and self._failure is None:
            self._deliver(args, kwargs)
        if self._failure is not None:
            if not self._captured:
                counters["delivery"]["capture_failed"] += 1
            raise self._failure
        self._witness.entered_graph = True
        return self._loaded(*args, **kwargs)

    def _deliver(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._witness.wraps_graphs = False
        try:
            program = self._capture(self._model, args, kwargs)
            self._captured = True
            counters["delivery"]["captured"] += 1
            self._loaded = self._load(program)
        except Exception as error:
            self._failure = error
        finally:
            self._witness.wraps_graphs = True
