"""Describes an exception as a RaisedError of harness/observation.hpp."""

import collections
import os
import re
import sysconfig
import traceback

import sympy  # PyTorch depends on it.
import torch

from .channel import Fields

TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep

# Enough to recognise an error by. The compiler's go on for pages.
MAX_LINES = 6
MAX_CHARACTERS = 800
MAX_TRACE_CHARACTERS = 8000

_ALLOCATION_FAILURES = ("can't allocate memory", "std::bad_alloc", "Cannot allocate memory")
# A request for this many bytes is a size that was worked out wrongly, and no lack of memory: see oracles/failures.cpp.
_ABSURD_ALLOCATION = 1 << 36
# These hide their cause with `from None`, or name it only in their text.
_WRAP_THEIR_CONTEXT = ("LoweringException", "InternalTorchDynamoError", "TorchRuntimeError")
# Every error of an interpreted kernel passes through it.
_TRITONS_INTERPRETER = os.path.join("triton", "runtime", "interpreter.py")

_INTERPRETER_PREFACES = ("The following operation failed in the TorchScript", "Exception while executing node")


def shorten(text: str) -> str:
    lines = [line for line in text.replace(TORCH_FOLDER, "torch/").splitlines() if line.strip()]
    return "\n".join(lines[:MAX_LINES])[:MAX_CHARACTERS]


def _wrapped(error: BaseException) -> BaseException | None:
    if isinstance(inner := getattr(error, "inner_exception", None), BaseException):
        return inner
    if type(error).__name__ in _WRAP_THEIR_CONTEXT:
        return error.__cause__ or error.__context__
    return None


def chain_of(error: BaseException) -> list[BaseException]:
    """The error and those that the compiler wrapped in it, the innermost last."""
    chain = [error]
    while (inner := _wrapped(chain[-1])) is not None and inner not in chain:
        chain.append(inner)
    return chain


def _cause_first(message: str) -> str:
    """TorchScript and NativeRT begin every error alike, and give its cause only after a long listing."""
    if not message.startswith(_INTERPRETER_PREFACES):
        return message
    cause = message.partition("\nException raised from")[0].rstrip().rpartition("\n")[2]
    return f"{cause.removeprefix('RuntimeError: ')}\n{message}"


def _message(error: BaseException) -> str:
    # A C++ compiler's complaint comes after its long command line.
    if type(error).__name__ == "CppCompileError":
        complaints = [line.partition("error: ")[2] for line in str(error).splitlines() if "error: " in line]
        return "C++ compile error: " + "\n".join(complaints)
    try:
        return _cause_first(str(error))
    except Exception:
        return "<unprintable>"


def _is_backends(file: str) -> bool:
    """Whether a file outside PyTorch is a user's or a library's, and not Python's, ours or a generated one."""
    if file.endswith(_TRITONS_INTERPRETER):
        return False
    if file.startswith(sysconfig.get_path("stdlib")):
        return "site-packages" in file
    generated = os.environ.get("TORCHINDUCTOR_CACHE_DIR") or os.devnull
    return os.path.isabs(file) and not file.startswith((os.path.dirname(__file__), generated))


def _functions_of(error: BaseException) -> list[str]:
    """The functions of PyTorch and of backends in its traceback, the outermost first."""
    functions = []
    for frame, _ in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        if code.co_filename.startswith(TORCH_FOLDER):
            functions.append(f"{code.co_filename.removeprefix(TORCH_FOLDER)}:{code.co_name}")
        elif _is_backends(code.co_filename):
            functions.append(f"{os.path.basename(code.co_filename)}:{code.co_name}")
    return functions


def _where(chain: list[BaseException]) -> str:
    for error in reversed(chain):
        if not (functions := _functions_of(error)):
            continue
        if not isinstance(error, RecursionError):
            return functions[-1]
        # Where the stack runs out depends on how deep it was at first. Where the cycle begins does not.
        calls = collections.Counter(functions)
        return next(function for function in functions if 2 * calls[function] >= max(calls.values()))
    return ""


def has_backends_frame(chain: list[BaseException]) -> bool:
    files = (frame.f_code.co_filename for error in chain for frame, _ in traceback.walk_tb(error.__traceback__))
    pytorchs = (TORCH_FOLDER, os.path.dirname(sympy.__file__))
    return any(_is_backends(file) and not file.startswith(pytorchs) for file in files)


def describe_error(error: BaseException) -> Fields:
    chain = chain_of(error)
    cause = chain[-1]
    return {"type": type(cause).__name__, "message": shorten(_message(cause)), "where": _where(chain)}


def users_trace(error: BaseException, script: str) -> str:
    """The error as Python would print it, without the frames of the worker and of its script."""
    report = traceback.TracebackException.from_exception(error)
    ours = (os.path.dirname(__file__), script)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format())[-MAX_TRACE_CHARACTERS:].rstrip()


def is_out_of_memory(error: BaseException) -> bool:
    cause = chain_of(error)[-1]
    asked = re.search(r"you tried to allocate (\d+) bytes", _message(cause))
    if asked and int(asked[1]) >= _ABSURD_ALLOCATION:
        return False
    return isinstance(cause, MemoryError) or any(failure in _message(cause) for failure in _ALLOCATION_FAILURES)
