"""Writes what the target offers to be called, with samples of each: see corpus/calls/catalogue.hpp.

It leaves the process unfit for anything else, since PyTorch's test tables freeze `torch.backends`.
"""

import collections
import contextlib
import functools
import gc
import json
import os
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .borrowed_samples import borrowed_sample
from .cell_samples import cell_samples, plainest_first
from .channel import Fields
from .pattern_samples import pattern_tasks, registered_patterns
from .recording import name_of_function
from .schemas import aten_operators, describe_function, encoded_choices
from .settings import boolean_settings
from .table_samples import table_tasks

TASK_LIMIT_S = 30
_ATEN = "torch.ops.aten."


def _run_apart(tasks: Sequence[Callable[[], Iterator[Fields]]]) -> list[Fields]:
    """All that the tasks yield. They run in a child, so one that crashes or hangs loses only its own lines."""
    lines: list[Fields] = []
    begun = 0
    while begun < len(tasks):
        with tempfile.TemporaryFile("w+", buffering=1) as file:
            gc.freeze()  # The child's collections then leave alone what it inherits.
            if (child := os.fork()) == 0:
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                for task in tasks[begun:]:
                    print(file=file)
                    signal.alarm(TASK_LIMIT_S)
                    with contextlib.suppress(BaseException):
                        file.writelines([json.dumps(line, allow_nan=False) + "\n" for line in task()])
                os._exit(0)
            os.waitpid(child, 0)
            file.seek(0)
            written = [line for line in file if line.endswith("\n")]
        begun += max(1, written.count("\n"))
        lines += [json.loads(line) for line in written if line != "\n"]
    return lines


def _add_strings(choices: dict[str, list[Any]], function: Fields, sample: Fields) -> None:
    call = sample["program"]["main"]["body"][0]
    names = [each["name"] for each in function.get("parameters", [])][: len(call["operands"]) - len(call["keywords"])]
    for name, operand in zip(names + call["keywords"], call["operands"], strict=False):
        if isinstance(operand, dict) and "word" in operand and operand not in choices.setdefault(f"str {name}", []):
            choices[f"str {name}"].append(operand)


def _drop_private_results(name: str, sample: Fields) -> None:
    """An operator that is not public also returns what its backward pass needs, in a form that is its own affair."""
    short = name.removeprefix(_ATEN).partition(".")[0]
    is_private = short.startswith(("_", "native_", "mkldnn_")) or short.endswith("_forward")
    if name.startswith(_ATEN) and is_private and "backward" not in short and "foreach" not in short:
        del sample["program"]["main"]["results"][1:]


def _has_own_cells(name: str, functions: dict[str, Fields]) -> bool:
    """A backend gets an operator that writes in its functional form, if it has one."""
    is_output = any(
        each["keyword_only"] and not each["optional"] and each["kind"].startswith("tensor")
        for each in functions[name].get("parameters", ())
    )
    return name.startswith(_ATEN) and not is_output and not ("_." in name and name.replace("_.", ".") in functions)


def _registered_patterns() -> tuple[list[str], list[Callable[[], Iterator[Fields]]]]:
    with contextlib.suppress(Exception):
        return list(registered_patterns()), pattern_tasks()
    return [], []


def _borrowed(functions: dict[str, Fields], lines: dict[str, list[Fields]], choices: Fields) -> list[Fields]:
    """For the operators that have no sample, and for which Inductor has code of its own."""
    seeds = {name: plainest_first(lines.get(name, [])) for name in functions if _has_own_cells(name, functions)}
    lenders = [(functions[name], samples) for name, samples in seeds.items() if samples]
    wanting = [functions[name] for name, samples in seeds.items() if not samples]
    return _run_apart(
        [
            functools.partial(borrowed_sample, each, lenders, choices)
            for each in wanting
            if (each["lowered"] or each["decomposed"]) and not each["composite"]
        ]
    )


def catalogue() -> Fields:
    functions = {name: {"name": name} | describe_function(name) for name in map(name_of_function, aten_operators())}
    patterns, tasks = _registered_patterns()
    lines: dict[str, list[Fields]] = collections.defaultdict(list)
    choices = encoded_choices()
    for line in _run_apart([*tasks, *table_tasks()]):
        name = line["name"]
        if name not in functions:
            functions[name] = {"name": name}
            with contextlib.suppress(AttributeError, ValueError):
                functions[name] |= describe_function(name, *line.get("below", ()))
        _drop_private_results(name, line["sample"])
        if line["sample"]["role"] == "seed":
            _add_strings(choices, functions[name], line["sample"])
        lines[name].append(line)
    for line in _borrowed(functions, lines, choices):
        _drop_private_results(line["name"], line["sample"])
        lines[line["name"]].append(line)

    graded = [name for name in lines if name.startswith("pattern.") or _has_own_cells(name, functions)]
    for line in _run_apart([functools.partial(cell_samples, functions[name], lines[name], choices) for name in graded]):
        lines[line["name"]].append(line)
    for name, own in lines.items():
        functions[name]["samples"] = json.dumps([line["sample"] for line in own], separators=(",", ":"))
    return {
        "functions": list(functions.values()),
        "choices": choices,
        "settings": boolean_settings(),
        "patterns": patterns,
    }


def write_catalogue(path: str) -> None:
    """The file appears whole or not at all."""
    gc.enable()
    text = json.dumps(catalogue(), separators=(",", ":"))
    with open(f"{path}.draft", "w", encoding="utf-8") as file:
        file.write(text)
    os.replace(file.name, path)
