"""Checks that the interpreter is a usable target before anything else touches PyTorch."""

import gc
import re
import sys
import warnings

from .channel import Channel

# The oldest release that the tests run. Earlier ones lack some of the knobs.
OLDEST_TORCH = (2, 10)


class UnusableTargetError(Exception):
    """Its message says what to do about it."""


class ImportFileError(Exception):
    """One of the user's --import files failed."""


def check_torch() -> None:
    advice = "Give --python an interpreter that has PyTorch {}.{} or later, or use --torch VERSION".format(
        *OLDEST_TORCH
    )
    try:
        import torch

        version = str(torch.__version__)
    except Exception as error:
        raise UnusableTargetError(f"{sys.executable} cannot import torch ({error}). {advice}") from error
    if tuple(int(number) for number in re.findall(r"\d+", version)[:2]) < OLDEST_TORCH:
        raise UnusableTargetError(f"{sys.executable} has PyTorch {version}, which is too old. {advice}")


def serve_target(channel: Channel) -> None:
    _, setup = channel.receive()
    warnings.simplefilter("ignore")
    gc.disable()  # Start-up makes little garbage, and collecting would take a fifth of its time.
    try:
        check_torch()
        from .preparation import prepare
        from .server import ForkServer

        runner = prepare(channel, setup)
    except (UnusableTargetError, ImportFileError) as error:
        channel.send("refused", {"message": str(error), "import_failed": isinstance(error, ImportFileError)})
        return
    ForkServer(channel, runner).serve()
