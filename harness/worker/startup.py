"""Checks that the interpreter is a usable target before anything else touches PyTorch."""

import gc
import re
import sys
import traceback
import warnings

from .build import Build
from .channel import Channel
from .device import before_importing_torch
from .refusal import ImportFileError, UnusableTargetError
from .triton_kernels import before_importing_triton


def release_of(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


def check_torch(oldest: str) -> None:
    advice = f"Give --python an interpreter that has PyTorch {oldest} or later, or use --torch VERSION"
    try:
        import torch

        version = str(torch.__version__)
    except Exception as error:
        raise UnusableTargetError(f"{sys.executable} cannot import torch ({error}). {advice}") from error
    if release_of(version) < release_of(oldest):
        raise UnusableTargetError(f"{sys.executable} has PyTorch {version}, which is too old. {advice}")


def serve_target(channel: Channel) -> None:
    _, setup = channel.receive()
    warnings.simplefilter("ignore")
    gc.disable()  # Start-up makes little garbage, and collecting would take a fifth of its time.
    try:
        build = Build()
        ignored_variables = build.remove_compiler_variables()
        before_importing_torch(setup["device"])
        before_importing_triton(setup["device"])
        check_torch(setup["oldest_torch"])
        from .preparation import prepare
        from .server import ForkServer

        runner = prepare(channel, setup, build, ignored_variables)
    except (UnusableTargetError, ImportFileError) as error:
        channel.send("refused", {"message": str(error), "import_failed": isinstance(error, ImportFileError)})
        return
    except Exception as error:
        advice = "Stalemate's worker cannot start on this PyTorch"
        if isinstance(error, (AttributeError, ImportError, TypeError)):
            advice += ", which may have moved something that the worker hooks into"
        channel.send("refused", {"message": f"{advice}:\n{traceback.format_exc(limit=-2).rstrip()}"})
        return
    ForkServer(channel, runner).serve()
