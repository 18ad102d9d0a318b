"""Writes a live model as a file that `stalemate check` can load."""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from ._report import CheckError


@contextlib.contextmanager
def _by_value(module: ModuleType | None) -> Iterator[None]:
    """What a test or a notebook defines is saved whole, since to import that module would run it again."""
    import cloudpickle

    with contextlib.ExitStack() as undoing:
        if module is not None and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            undoing.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def save_model(folder: Path, model: object, args: object, kwargs: object, caller: ModuleType | None) -> Path:
    import cloudpickle
    import torch

    # torch.compile keeps what it was given.
    model = getattr(model, "_orig_mod", None) or getattr(model, "_torchdynamo_orig_callable", model)
    places = {"path": [os.path.abspath(each) for each in sys.path], "caller": caller.__name__ if caller else ""}
    try:
        with _by_value(caller):
            for name, value in {"places": places, "model": model, "inputs": (args, kwargs)}.items():
                torch.save(value, folder / f"{name}.pt", pickle_module=cloudpickle)
    except Exception as error:
        raise CheckError(f"cannot save the model or its inputs for another process: {error}") from error
    # `resume` goes by the text of the file, which must therefore differ for another model.
    digest = hashlib.sha256()
    for name in ("model", "inputs"):
        with open(folder / f"{name}.pt", "rb") as saved:
            for block in iter(functools.partial(saved.read, 1 << 20), b""):
                digest.update(block)
    loader = Path(__file__).with_name("_live_model.py").read_text(encoding="utf-8")
    (folder / "live_model.py").write_text(f"{loader}# {digest.hexdigest()}\n", encoding="utf-8")
    return folder / "live_model.py"
