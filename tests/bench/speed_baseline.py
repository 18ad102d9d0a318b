"""Runs scripts on plain PyTorch, with none of the hooks of Stalemate's worker, for speed.cpp to compare against.

    python speed_baseline.py KNOB_RESET.py RESULTS CASE_FOLDER...

A case's folder holds its scripts, which run in the order of their names. After each case, its CPU seconds with those
of its compilers are appended to RESULTS. A script that fails outside its steps ends the run, and so gets no figure.
"""

import contextlib
import importlib
import resource
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch._dynamo
import torch._functorch.config
import torch._inductor.config

CONFIGS = (torch._dynamo.config, torch._functorch.config, torch._inductor.config)


class Unobserved:
    """Stands in for the worker's `observe`, and keeps nothing."""

    def __call__(self, step: int) -> contextlib.suppress:
        return contextlib.suppress(Exception)

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *values: None


def cpu_s() -> float:
    compilers = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + compilers.ru_utime + compilers.ru_stime


def run_script(script: Path, knob_reset: str) -> float:
    """Putting knobs and settings back is left out of the time, since a simpler fuzzer would change none."""
    settings = [config.get_config_copy() for config in CONFIGS]
    start = cpu_s()
    runpy.run_path(str(script), {"observe": Unobserved()}, f"{script.parent.name}_{script.stem}")
    if "torch.compile" in script.read_text():
        torch._dynamo.reset()
    spent = cpu_s() - start
    exec(knob_reset, {"torch": torch})
    for config, saved in zip(CONFIGS, settings, strict=True):
        config.load_config({name: value for name, value in saved.items() if getattr(config, name) != value})
    return spent


def main() -> None:
    knob_reset, results, *cases = (Path(argument) for argument in sys.argv[1:])
    torch.set_num_threads(1)
    # The scripts open their values with the worker's helpers.
    sys.dont_write_bytecode = True
    sys.path.append(str(Path(__file__).parents[2] / "harness"))
    sys.modules["stalemate_worker"] = importlib.import_module("worker")
    for case in cases:
        spent = sum(run_script(script, knob_reset.read_text()) for script in sorted(case.glob("*.py")))
        with results.open("a") as file:
            print(spent, file=file)


if __name__ == "__main__":
    main()
