"""Keeps the fork server off every device. A child cannot use one that its parent has initialised."""

import os
import sys
import traceback
from typing import Any


def is_accelerator(device: str) -> bool:
    return device.partition(":")[0] not in ("cpu", "meta")


def before_importing_torch(device: str) -> None:
    """Dynamo saves the generator of any CUDA device that it can see, which initialises it."""
    if is_accelerator(device):
        os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")  # Otherwise even `is_available` spoils a fork.
    else:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def is_initialised(device: str) -> bool:
    module: Any = getattr(sys.modules["torch"], device.partition(":")[0], None)
    return is_accelerator(device) and hasattr(module, "is_initialized") and bool(module.is_initialized())


def why_unusable(device: str) -> str:
    """Tries the device in a child. Empty if a tensor can be made on it."""
    if device == "cpu":
        return ""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            sys.modules["torch"].zeros(1, device=device)
        except Exception as error:
            os.write(writer, traceback.format_exception_only(error)[0].splitlines()[0].encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        reason = pipe.read()
    return reason if os.waitpid(child, 0)[1] == 0 else "making a tensor on it ends the process"
