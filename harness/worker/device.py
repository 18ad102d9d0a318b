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


class DeviceUse:
    """A child's use of the device. Each method does nothing on the CPU."""

    def __init__(self, device: str, jobs: int) -> None:
        self._device = device
        self._jobs = jobs

    def _module(self) -> Any:
        return getattr(sys.modules["torch"], self._device.partition(":")[0], None)

    def take_share(self) -> None:
        """Of the device's memory. One share is left for the drivers' own needs and for a reproducer."""
        if is_accelerator(self._device) and hasattr(self._module(), "set_per_process_memory_fraction"):
            self._module().set_per_process_memory_fraction(
                1 / (self._jobs + 1), int(self._device.partition(":")[2] or 0)
            )

    def failure(self) -> Exception | None:
        """Waits for the kernels. Once an assertion in one has failed, this process can never use the device again."""
        try:
            if is_initialised(self._device):
                self._module().synchronize(self._device)
        except Exception as error:
            return error
        return None

    def release(self) -> bool:
        """Gives back the cached memory, since an idle child may wait long. Returns whether the device still works."""
        works = self.failure() is None
        if works and is_initialised(self._device) and hasattr(self._module(), "empty_cache"):
            self._module().empty_cache()
        return works
