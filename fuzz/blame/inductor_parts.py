import re
from collections.abc import Callable

from torch._inductor.compiler_bisector import CompilerBisector


def turn_off(is_off: Callable[[str], object]) -> None:
    """Each part of Inductor is known by its sort and its name, as in "lowerings maximum"."""

    def stands_aside(backend: str, stage: str, name: Callable[[], str] = str) -> bool:
        # One pass may run in several stages, and a node's name ends in a serial number.
        return bool(is_off(stage.split("_")[-1] + " " + re.sub(r"_\d+$", "", name())))

    CompilerBisector.disable_subsystem = staticmethod(stands_aside)
