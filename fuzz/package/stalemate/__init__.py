"""Checks a live model against torch.compile, on the PyTorch of this environment.

    report = stalemate.check(model, (x,))
    assert report.ok

The model is saved to a file and checked in other processes, by the `stalemate` program that this package holds.
"""

import inspect
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ._report import CheckError, Finding, Report
from ._saving import save_model

__all__ = ["CheckError", "Finding", "Report", "check"]

_PROGRAM = Path(__file__).parent / "_program" / "bin" / "stalemate"
_FLAGS = {"imports": "import", "import_": "import"}


def _main() -> None:
    os.execv(_PROGRAM, [str(_PROGRAM), *sys.argv[1:]])


def _words_of(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--" + _FLAGS.get(name, name).replace("_", "-")
        if isinstance(value, Mapping):
            yield from (f"{flag}={key}={each}" for key, each in value.items())
        elif isinstance(value, (list, tuple, set)):
            yield from (f"{flag}={each}" for each in value)
        elif value is not None:
            yield f"{flag}={value}"


def check(model: object, args: object = (), kwargs: Mapping[str, object] | None = None, **options: Any) -> Report:
    """Puts a module or a function through `stalemate check`, and leaves it and this process as they were.

    `args` is a tuple or a list of positional arguments, or else the only one. The options are those of the command, as
    in `dtype=["float16", "bfloat16"]`, `time="5m"` or `fullgraph=True`. `--import` is spelled `imports`.

    Raises CheckError where the command would exit with 2 or 3 before it has checked anything.
    """
    caller = sys.modules.get(inspect.stack(0)[1].frame.f_globals.get("__name__", ""))
    options = {"out": options.get("out") or tempfile.mkdtemp(prefix="stalemate-check-"), **options}
    if not options.get("torch"):
        options.setdefault("python", sys.executable)
    with tempfile.TemporaryDirectory(prefix="stalemate-model-") as folder:
        arguments = tuple(args) if isinstance(args, (tuple, list)) else (args,)
        file = save_model(Path(folder), model, arguments, dict(kwargs or {}), caller)
        words = [str(_PROGRAM), "check", str(file), *_words_of(options), "--json"]
        run = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    text, _, line = run.stdout.rstrip("\n").rpartition("\n")
    if not line.startswith("{"):
        raise CheckError(run.stderr.strip())
    return Report(text, json.loads(line), passed=run.returncode == 0)
