"""Makes eager optimizers round as compiled ones do, for a run that shows how far rounding can move a training step.

Eager takes an optimizer's count of steps as a Python number, and computes with it in float64. Compiled code keeps it as
a float32 tensor, in which Adam's 1 - 0.999 ** step has only four or five right digits.
"""

import sys
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook


def count_steps_in_tensors() -> None:
    """For the rest of the process. A float64 model is left alone, since float32 is no rounding of its own."""
    modules: list[Any] = [each for name, each in sys.modules.items() if name.startswith("torch.optim.")]
    originals = {each: each._get_value for each in modules if hasattr(each, "_get_value")}

    def before_step(optimizer: Any, *_: object) -> None:
        is_wide = any(x.dtype == torch.float64 for group in optimizer.param_groups for x in group["params"])
        for module, original in originals.items():
            module._get_value = original if is_wide else lambda count: count

    register_optimizer_step_pre_hook(before_step)
