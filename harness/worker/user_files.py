"""Runs a user's Python files as `python FILE.py` in the user's working folder would, with relative imports too."""

import importlib
import os
import sys
import traceback
import types
from unittest import mock

from .refusal import ImportFileError


def package_of(path: str) -> tuple[str, str]:
    """The folder from which a file's package is imported, and that package's name."""
    folder, names = os.path.dirname(path), list[str]()
    while os.path.exists(os.path.join(folder, "__init__.py")) and folder != os.path.dirname(folder):
        folder, name = os.path.split(folder)
        names.insert(0, name)
    return folder, ".".join(names)


def import_roots(path: str, working_folder: str) -> list[str]:
    return [os.path.dirname(path), package_of(path)[0], working_folder]


def enter(path: str, working_folder: str) -> None:
    """Gives this process the working folder, module path and arguments that the file expects."""
    os.chdir(working_folder)
    sys.path[:0] = import_roots(path, working_folder)
    sys.argv = [path]


def _is_loaded(name: str, path: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is not None and os.path.realpath(file) == os.path.realpath(path)


def _load(path: str) -> None:
    """A file that its package or an earlier import has loaded is not run again: it would register its backend twice."""
    package = package_of(path)[1]
    if package:
        importlib.import_module(package)
    stem = os.path.splitext(os.path.basename(path))[0]
    name = package if stem == "__init__" else ".".join(filter(None, (package, stem)))
    while name in sys.modules:
        if _is_loaded(name, path):
            return
        name += "_"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    module.__package__ = package or None
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, vars(module))


def run_import(path: str, working_folder: str) -> None:
    enter(path, working_folder)
    try:
        with mock.patch.object(sys, "dont_write_bytecode", True):
            _load(path)
    except BaseException as error:
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
        raise ImportFileError(f"cannot import {path}:\n{''.join(report.format()).rstrip()}") from error
