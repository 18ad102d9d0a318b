"""The `observe` of harness/emitter/script.hpp. Each step is sent as it ends, so that a crash loses only its own."""

import functools
import os
from collections.abc import Callable
from types import TracebackType
from typing import Any, NoReturn

from .channel import Channel, Fields
from .coverage import LineCoverage
from .declining import Declining
from .delivery import Delivered
from .device import DeviceUse
from .errors import describe_error, is_out_of_memory
from .hosting import Host
from .leaves import Leaves
from .witness import Witness, read_counters

GENERATOR = "knob.torch_rng"


class Observer:
    def __init__(
        self,
        channel: Channel,
        witness: Witness,
        models: dict[str, Host],
        declining: Declining,
        coverage: LineCoverage,
        device: DeviceUse,
    ) -> None:
        self._declining = declining
        self._coverage = coverage
        self._device = device
        self.is_hosting = False
        self._models = models
        self._channel = channel
        self._witness = witness
        self._step: Fields | None = None  # The one that has begun and is not yet sent.
        self._counters_before: dict[str, int] = {}
        self._call_ran_compiled_code = False
        self._before: Leaves | None = None
        witness.traced = None
        declining.handed_back = False
        coverage.take_focus()

    def __call__(self, step: int) -> "Observer":
        self.finish()
        self._step = {"step": step}
        self._channel.send("step_began", self._step)
        return self

    def __enter__(self) -> None:
        self._witness.clear()
        self._counters_before = read_counters()

    def __exit__(self, kind: object, error: BaseException | None, frames: TracebackType | None) -> bool:
        assert self._step is not None
        if isinstance(error, SystemExit):
            return False
        failure = self._device.failure()
        if (error := error or failure) is not None:
            if is_out_of_memory(error):
                self.end_out_of_memory()
            self._step["error"] = describe_error(error) | {"declined": self._declining.is_declined_by(error)}
        witness = self._witness
        if not witness.ran_backward:
            self._call_ran_compiled_code = witness.entered_graph
        self._step["ran_compiled_code"] = witness.entered_graph or self._call_ran_compiled_code
        self._step["triton_kernels"] = witness.triton.launched()
        self._step["fell_back"] = self._declining.has_fallen_back()
        self._step["focus_lines"] = self._coverage.take_focus()
        self._step["recompile_reasons"] = witness.recompile_reasons
        self._step["traced"] = sorted(witness.traced or ())
        self._step["counters"] = {
            name: moved
            for name, count in read_counters().items()
            if (moved := count - self._counters_before.get(name, 0)) > 0
        }
        if failure is not None:
            self.record({})  # No value can be read from the device any more, so the script ends with this step.
            raise failure
        return True

    def delivery(self, capture: Callable[..., Any], load: Callable[..., Any]) -> Callable[[object], Delivered]:
        """What takes the place of torch.compile on another path."""
        return functools.partial(Delivered, self._witness, capture, load)

    def host(self, name: str) -> Host:
        """For the model file of this name, among those that the command line gave."""
        self.is_hosting = True
        return self._models[name]

    def note_traced_names(self) -> None:
        """From now on, each step says which assignments Dynamo has traced."""
        self._witness.traced = set()

    def before(self, values: dict[str, object]) -> None:
        """Notes the values that the next call starts from, so that its record can say what it wrote and drew."""
        self._before = Leaves(values)

    def record(self, values: dict[str, object]) -> None:
        if self._step is None:
            raise RuntimeError("observe.record must follow an observed step")
        leaves = Leaves(values)
        self._step["values"] = leaves.by_path
        written: dict[str, bytes] = {}
        if self._before is not None:
            written = leaves.written_since(self._before)
            self._step["drew"] = leaves.by_path.get(GENERATOR) != self._before.by_path.get(GENERATOR)
        extents = [{"path": path, "size": len(data)} for path, data in leaves.elements.items()]
        extents += [{"path": path, "size": len(data), "before": True} for path, data in written.items()]
        elements = b"".join((*leaves.elements.values(), *written.values()))
        self._channel.send("step_ended", {"observed": self._step, "extents": extents}, elements)
        self._step = self._before = None

    def finish(self) -> None:
        """Sends a step for which the script recorded nothing."""
        if self._step is not None:
            self.record({})

    def end_out_of_memory(self) -> NoReturn:
        """A failed allocation may have left anything half done, so the process goes no further."""
        self._channel.send("allocation_failed", {})
        os._exit(1)
