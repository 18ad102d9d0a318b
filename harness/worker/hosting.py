"""Loads the file of a user's model."""

import ast
import contextlib
import os
import resource
import sys
import types

from .user_files import enter, import_roots, package_of

# The same as in a reproducer.
MODULE_NAME = "user_model"


class Host:
    """Of one file. Whatever the user's code does to a process stays, so that process runs no other script."""

    def __init__(self, path: str, working_folder: str) -> None:
        self._path = path
        self._working_folder = working_folder
        self._roots = import_roots(path, working_folder)
        self._libraries: set[str] = set()
        self._before_loading: set[str] = set()

    def import_libraries(self) -> None:
        """Those that the file begins with, once for all children. An error shows when the file itself is run."""
        before = set(sys.modules)
        with contextlib.suppress(Exception), open(self._path, "rb") as file:
            for node in ast.parse(file.read()).body:
                if isinstance(node, (ast.Import, ast.ImportFrom)) and not self._is_own(node):
                    exec(compile(ast.Module([node], []), self._path, "exec"), {})
        self._libraries = sys.modules.keys() - before

    def imported_modules(self) -> set[str]:
        """The file's libraries, and all that has been imported since it was loaded."""
        return self._libraries | (sys.modules.keys() - self._before_loading)

    def _is_own(self, node: ast.Import | ast.ImportFrom) -> bool:
        """The user's own modules may set knobs or draw weights, so each script imports them for itself."""
        if isinstance(node, ast.ImportFrom) and node.level:
            return True
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""]
        places = [os.path.join(root, name.partition(".")[0]) for name in names for root in self._roots]
        return any(os.path.exists(place) or os.path.exists(place + ".py") for place in places)

    def load_file(self, name: str = MODULE_NAME) -> types.ModuleType:
        _, most = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        self._before_loading = set(sys.modules)
        enter(self._path, self._working_folder)
        file = sys.modules[name] = types.ModuleType(name)
        file.__file__ = self._path
        file.__package__ = package_of(self._path)[1] or None
        sys.dont_write_bytecode = True
        with open(self._path, "rb") as source:
            code = compile(source.read(), self._path, "exec", dont_inherit=True)
        exec(code, vars(file))
        return file
