"""Makes Triton's kernels run on this target, and sees which of them do."""

import importlib.util
import inspect
import os
from typing import Any

from .device import is_accelerator

# A finding has few kernels, and a long program's are not worth sending.
MOST_KERNELS_SHOWN = 4


def before_importing_triton(device: str) -> None:
    """Triton reads this when it is imported, which Dynamo does by itself."""
    if not is_accelerator(device):
        os.environ["TRITON_INTERPRET"] = "1"


class TritonKernels:
    def __init__(self, device: str) -> None:
        self.version = ""
        self.unavailable = "it has no Triton. Install it there, with `pip install triton` or `conda install triton`"
        self._launched: dict[Any, None] = {}
        if importlib.util.find_spec("triton") is None:
            return
        try:
            self._prepare(device)
        except Exception as error:
            self.unavailable = f"its Triton does not fit Stalemate's hooks ({error!r}). Triton 3.6 is known to"

    def clear(self) -> None:
        self._launched = {}

    def launched(self) -> list[str]:
        """The source of the first few kernels that have been launched since `clear`."""
        sources = map(inspect.getsource, list(self._launched)[:MOST_KERNELS_SHOWN])
        return [source[source.find("\ndef ") + 1 :] for source in sources]

    def _prepare(self, device: str) -> None:
        import triton
        from torch._dynamo.utils import counters
        from torch._inductor.codegen.triton import TritonScheduling
        from torch._inductor.runtime.triton_heuristics import CachingAutotuner

        from .interpreting import interpret_triton
        from .kernel_choices import follow_kernel_choices

        if not is_accelerator(device):
            interpret_triton()
        follow_kernel_choices()
        launch, define = CachingAutotuner.run, TritonScheduling.define_kernel

        def launch_and_note(kernel: Any, *args: Any, **kwargs: Any) -> Any:
            # No report holds the text of a kernel that the user wrote.
            if kernel.heuristic_type.name != "USER_AUTOTUNE":
                self._launched[kernel.fn.fn] = None
            return launch(kernel, *args, **kwargs)

        def define_and_count(scheduling: Any, source: str, schedule: Any, *args: Any, **kwargs: Any) -> Any:
            buffers = [each.node for step in schedule if hasattr(step, "get_nodes") for each in step.get_nodes()]
            origins = {origin for buffer in buffers for origin in buffer.origins}
            counters["triton_operator"].update(filter(None, map(_function_behind, origins)))
            return define(scheduling, source, schedule, *args, **kwargs)

        CachingAutotuner.run, TritonScheduling.define_kernel = launch_and_note, define_and_count
        self.version, self.unavailable = str(triton.__version__), ""


def _function_behind(node: Any) -> str:
    """The name of what the program called. A node of a backward pass has none."""
    _, function = (node.meta.get("source_fn_stack") or [("", "")])[-1]
    return str(getattr(function, "__name__", function)).partition(".")[0]
