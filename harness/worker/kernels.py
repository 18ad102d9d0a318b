"""The fast executor's hook: Inductor gets a stub for each C++ kernel, and the pool builds many of them at once.

Whatever a stub cannot do exactly as stock PyTorch would, it leaves to stock: the kernel, if that is known when Inductor
asks for it, and otherwise the whole job.
"""

import contextlib
import ctypes
import functools
import os
import re
import shlex
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import torch
from torch._inductor import codecache, cpp_builder
from torch._inductor.codecache import CppPythonBindingsCodeCache

from .channel import Channel, Fields

# What harness/kernels/kernel_batch.hpp expects of a kernel: this include, otherwise only pragmas, and one entry.
_PREFIX = "#include <torch/csrc/inductor/cpp_prefix.h>"
_DIRECTIVE = re.compile(r"^\s*#\s*(?!\s|pragma)(.*)", re.MULTILINE)
_SAMPLE = f'{_PREFIX}\nextern "C" void kernel() {{}}\n'

# How each argument fills its eight bytes. These are the types that Inductor's own binding takes.
_POINTER = "Q"
_SCALARS = {"int64_t": "q", "float": "d"}


def _packing(argtype: str) -> str | None:
    return _POINTER if argtype.endswith("*") else _SCALARS.get(argtype.removeprefix("const "))


def _can_share_a_build(argtypes: Sequence[str], source: str) -> bool:
    return (
        _DIRECTIVE.findall(source) == [_PREFIX[1:]]
        and source.count('extern "C"') == 1
        and all(_packing(argtype) for argtype in argtypes)
    )


@functools.cache
def _load_library(path: str) -> ctypes.PyDLL:
    library = ctypes.PyDLL(path)
    library.call_kernel.restype = ctypes.c_char_p
    return library


class _Stub:
    """Stands for one kernel, which is built by its first call at the latest."""

    def __init__(self, owner: "DeferredKernels", argtypes: Sequence[str], source: str, command: list[str]) -> None:
        self.request: Fields = {"argtypes": list(argtypes), "source": source, "command": command}
        self._owner = owner
        self._packings = "".join(_packing(argtype) or "" for argtype in argtypes)
        self._call: Callable[[bytes], bytes | None] | None = None

    def bind(self, place: Fields) -> None:
        library = _load_library(place["library"])
        self._call = functools.partial(library.call_kernel, library[place["symbol"]])

    def __call__(self, *args: Any) -> None:
        if self._call is None:
            self._owner.build_pending()
        if self._call is not None and (failure := self._call(self._pack(args))) is not None:
            raise RuntimeError(failure.decode(errors="replace"))

    def _pack(self, args: tuple[Any, ...]) -> bytes:
        try:
            with torch._C.DisableTorchFunction():
                words = [_word(packing, arg) for packing, arg in zip(self._packings, args, strict=True)]
            return struct.pack(self._packings, *words)
        except Exception:
            self._owner.leave_job_to_stock()


def _word(packing: str, argument: Any) -> Any:
    if packing == _POINTER:
        return torch.Tensor.data_ptr(argument)
    if packing == "q" and not isinstance(argument, int):
        raise TypeError("expected an int")
    return argument


def _bypassed_code() -> list[object]:
    """The parts of Inductor that build and load a kernel, and that a stub goes around."""
    classes = (CppPythonBindingsCodeCache, codecache.CppCodeCache, cpp_builder.CppBuilder)
    functions = (codecache.write, codecache._worker_compile_cpp, cpp_builder.run_compile_cmd)
    return [*functions, *(dict(vars(owner)) for owner in classes)]


class DeferredKernels:
    def __init__(self) -> None:
        self.unavailable = ""  # Why the hook does not fit this PyTorch.
        self._channel: Channel | None = None
        self._read_config: Callable[[], str] | None = None  # Set while kernels are deferred.
        self._pending: list[_Stub] = []
        self._commands: dict[str, list[str]] = {}  # By the state of Inductor's config.
        try:
            self._load_stock = CppPythonBindingsCodeCache.load_pybinding_async.__func__
            _bypassed_code()
        except AttributeError as error:
            self.unavailable = f"Inductor builds its kernels in another way ({error})"
            return

        def load_pybinding_async(cache: type, *args: Any, **kwargs: Any) -> Any:
            plain = cache is CppPythonBindingsCodeCache and len(args) == 2 and kwargs.keys() <= {"submit_fn"}
            if plain and (stub := self._defer(*args)):
                return lambda: stub
            return self._load_stock(cache, *args, **kwargs)

        CppPythonBindingsCodeCache.load_pybinding_async = classmethod(load_pybinding_async)
        self._bypassed = _bypassed_code()

    def check_imports(self) -> None:
        """An import that alters how kernels are built or loaded would have no effect on a deferred one."""
        if not self.unavailable and _bypassed_code() != self._bypassed:
            self.unavailable = "an --import file changes how Inductor builds kernels"

    def rehearse(self, config: str) -> None:
        """Tries the hook, which also makes the precompiled header that most kernels use."""
        if not self.unavailable:
            try:
                self._command(config)
            except Exception as error:
                self.unavailable = f"Inductor's build command cannot be captured ({type(error).__name__})"

    @contextlib.contextmanager
    def deferred(self, channel: Channel | None, read_config: Callable[[], str]) -> Iterator[None]:
        """Defers kernels to the pool at the channel's other end. With no channel, they do nothing when called."""
        self._channel, self._read_config = channel, read_config
        try:
            yield
        finally:
            self._read_config = None
            self._pending.clear()

    def build_pending(self) -> None:
        if self._channel is None:
            return
        stubs, self._pending = self._pending, []
        self._channel.send("kernels_wanted", {"kernels": [stub.request for stub in stubs]})
        _, built = self._channel.receive()
        try:
            for stub, place in zip(stubs, built["places"], strict=True):
                stub.bind(place)
        except (OSError, AttributeError):
            self.leave_job_to_stock()

    def leave_job_to_stock(self) -> NoReturn:
        assert self._channel is not None
        self._channel.send("stock_needed", {})
        os._exit(1)

    def _defer(self, argtypes: Sequence[str], source: str) -> _Stub | None:
        if self._read_config is None or self.unavailable or not _can_share_a_build(argtypes, source):
            return None
        try:
            command = self._command(self._read_config())
        except Exception:
            return None  # Stock meets the same failure, and raises it in its own way.
        self._pending.append(_Stub(self, argtypes, source.replace(_PREFIX, ""), command))
        return self._pending[-1]

    def _command(self, config: str) -> list[str]:
        """The command with which Inductor would build a kernel now. Later the config may have changed."""
        if config not in self._commands:
            tasks: list[Any] = []
            known = set(CppPythonBindingsCodeCache.cache)
            self._load_stock(CppPythonBindingsCodeCache, [], _SAMPLE, submit_fn=tasks.append)
            for key in CppPythonBindingsCodeCache.cache.keys() - known:
                del CppPythonBindingsCodeCache.cache[key]
            (builder,) = tasks[0].args[1]
            command = shlex.split(builder.get_command_line())
            command[command.index(shlex.split(builder._sources_args)[0])] = "{source}"
            command[command.index(builder.get_target_file_path())] = "{library}"
            self._commands[config] = command
        return self._commands[config]
