"""Tells when a backend of the user's declines a graph: by an exception, or by handing the graph back as it was."""

import difflib
import inspect
import os
import pkgutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch._dynamo.output_graph import OutputGraph
from torch._functorch import aot_autograd

from .errors import chain_of, has_backends_frame
from .refusal import ImportFileError

PROBE_LIMIT_S = 60
# Hardly a backend that executes anything itself lacks more than two of these.
_PROBES: tuple[Callable[[Any], Any], ...] = (lambda x: x + x, lambda x: x * x, lambda x: x.relu(), lambda x: x @ x)


def _subclasses(kind: type) -> Iterator[type]:
    for each in type.__subclasses__(kind):
        yield each
        yield from _subclasses(each)


def _exceptions_named(name: str) -> list[type]:
    loaded = list(_subclasses(Exception))
    found = [each for each in loaded if name in (each.__name__, f"{each.__module__}.{each.__qualname__}")]
    try:
        found = found or [each for each in [pkgutil.resolve_name(name)] if issubclass(each, Exception)]
    except Exception:
        found = []
    if not found:
        names = difflib.get_close_matches(name, {each.__name__ for each in loaded}, 1)
        advice = f"Did you mean {names[0]}?" if names else "Write it with its module, like my_backend.errors.Declined"
        raise ImportFileError(f"--unsupported: no kind of exception is called {name!r}. {advice}")
    return found


def _is_handed_back(graph: Any, code: str, compiled: Any) -> bool:
    inner = inspect.unwrap(compiled, stop=lambda each: inspect.ismethod(each) or each is graph)
    return bool(graph.code == code) and (inner is graph or getattr(inner, "__self__", None) is graph)


class Declining:
    def __init__(self, backend: str, exceptions: list[str], device: str) -> None:
        """`backend` is empty for one of PyTorch's own."""
        self.handed_back = False  # Some graph has been, since this was last cleared.
        self._backend = backend
        self._device = device
        self._answer = Path(tempfile.gettempdir()) / "executes-graphs"  # All children share it.
        if backend and exceptions:
            torch._dynamo.lookup_backend(backend)  # An entry point's module is loaded only now.
        self._exceptions = tuple(kind for name in exceptions for kind in _exceptions_named(name))
        if backend:
            self._watch_compilers()

    def is_declined_by(self, error: BaseException) -> bool:
        """PyTorch raises Python's own exceptions too, so one of those must have come through the backend's code."""
        chain = chain_of(error)
        kinds = [kind for kind in self._exceptions if any(isinstance(each, kind) for each in chain)]
        return any(kind.__module__ != "builtins" or has_backends_frame(chain) for kind in kinds)

    def has_fallen_back(self) -> bool:
        """A backend that hands back even the simplest graphs has no other way to run one, so that is no fallback.

        A probe that fails, as in the fork of a process that uses a GPU, has not shown that.
        """
        if self.handed_back and not self._answer.exists():
            if (child := os.fork()) == 0:
                signal.alarm(PROBE_LIMIT_S)
                os._exit(sum(map(self._hands_back, _PROBES)))
            handed_back = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            draft = self._answer.with_suffix(f".{os.getpid()}")
            draft.write_text("" if handed_back > len(_PROBES) / 2 else "yes")
            draft.replace(self._answer)
        return self.handed_back and bool(self._answer.read_text())

    def _hands_back(self, program: Callable[[Any], Any]) -> bool:
        self.handed_back = False
        try:
            torch.compile(program, backend=self._backend)(torch.ones(4, 4, dtype=torch.float32, device=self._device))
        except BaseException:
            return False
        return self.handed_back

    def _watched(self, compiler: Callable[..., Any], graph_at: int = 0) -> Callable[..., Any]:
        def compile_and_compare(*args: Any, **kwargs: Any) -> Any:
            code = args[graph_at].code
            compiled = compiler(*args, **kwargs)
            self.handed_back |= _is_handed_back(args[graph_at], code, compiled)
            return compiled

        return compile_and_compare

    def _watch_compilers(self) -> None:
        """Both the backend that Dynamo calls, and the compilers that a backend gives to AOTAutograd."""
        call_backend, compile_graphs = OutputGraph._call_user_compiler, aot_autograd.aot_stage2_compile
        watched_backend = self._watched(call_backend, graph_at=1)
        is_own = False

        def call_user_compiler(output: Any, *args: Any, **kwargs: Any) -> Any:
            nonlocal is_own
            is_own = getattr(output.compiler_fn, "_compiler_name", None) == self._backend
            return (watched_backend if is_own else call_backend)(output, *args, **kwargs)

        def compile_watched(*args: Any, **kwargs: Any) -> Any:
            given = inspect.signature(compile_graphs).bind(*args, **kwargs).arguments
            for name in ("fw_compiler", "bw_compiler", "inference_compiler") if is_own else ():
                # One with a type of output is like Inductor's, which AOTAutograd must recognise to cache it.
                if callable(compiler := given.get(name)) and not hasattr(compiler, "output_code_ty"):
                    given[name] = self._watched(compiler)
            return compile_graphs(**given)

        OutputGraph._call_user_compiler, aot_autograd.aot_stage2_compile = call_user_compiler, compile_watched
