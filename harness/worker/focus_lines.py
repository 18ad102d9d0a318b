"""Finds the lines that --focus and --focus-diff name, as the FocusedFunction of harness/focus.hpp has them."""

import ast
import difflib
import dis
import os
import re
import sys
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from types import CodeType

from .channel import Fields
from .errors import TORCH_FOLDER
from .patches import Hunk, hunks_by_file
from .refusal import ImportFileError

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# The name of a caller says little about a function that has more of them.
MOST_CALLERS = 12


def _identifiers(*nodes: ast.AST) -> set[str]:
    found = (each for node in nodes for each in ast.walk(node) if isinstance(each, (ast.Name, ast.Attribute)))
    return {each.id if isinstance(each, ast.Name) else each.attr for each in found}


def _operators(*nodes: ast.AST) -> set[str]:
    return {name for node in nodes for name in re.findall(r"\b(?:aten|prims)\.(\w+)", ast.unparse(node))}


def _own_names(function: Function) -> set[str]:
    return set() if isinstance(function, ast.Lambda) else {function.name} | _operators(*function.decorator_list)


def _span(function: Function) -> range:
    first = min(each.lineno for each in (function, *getattr(function, "decorator_list", ())))
    return range(first, (function.end_lineno or first) + 1)


def _definitions(node: ast.AST, outer: str = "", is_nested: bool = False) -> Iterator[tuple[str, Function, bool]]:
    """Each function with its dotted name, and whether it lies inside another."""
    for child in ast.iter_child_nodes(node):
        is_function = isinstance(child, Function)
        name = f"{outer}{getattr(child, 'name', '<lambda>')}"
        if isinstance(child, Function):
            yield name, child, is_nested
        opens_scope = is_function or isinstance(child, ast.ClassDef)
        yield from _definitions(child, f"{name}." if opens_scope else outer, is_nested or is_function)


def _lines_of_calls(code: CodeType) -> set[int]:
    """The lines that a call can run. A module's and a class's own lines run only once, on import."""
    lines = set().union(*(_lines_of_calls(each) for each in code.co_consts if isinstance(each, CodeType)))
    if code.co_flags & 1:  # CO_OPTIMIZED, which only functions have.
        instructions = list(dis.get_instructions(code))
        start = next(place for place, each in enumerate(instructions) if each.opname == "RESUME")
        lines |= {each.positions.lineno or 0 for each in instructions[start + 1 :] if each.positions}
    return lines


@dataclass
class SourceFile:
    path: str
    wanted: set[int] = field(default_factory=set)
    singled_out: set[str] = field(default_factory=set)  # Nested functions that were asked for by name.

    def __post_init__(self) -> None:
        with tokenize.open(self.path) as file:
            self.text = file.read().split("\n")
        self.tree = ast.parse("\n".join(self.text), self.path)
        self.definitions = list(_definitions(self.tree))

    def want_function(self, wanted: str) -> None:
        """By its name or the end of its dotted name. A class stands for its methods."""
        found = [each for each in self.definitions if f".{wanted}." in f".{each[0]}."]
        if not found:
            names = {part for name, _, _ in self.definitions for part in (name, *name.split("."))}
            hint = "".join(f". Did you mean {each}?" for each in difflib.get_close_matches(wanted, names, 1))
            raise ImportFileError(f"--focus: {self.shown_path()} has no function {wanted!r}{hint}")
        for name, function, is_nested in found:
            if is_nested and function.lineno not in self.wanted:
                self.singled_out.add(name)
            self.wanted.update(_span(function))

    def want_hunk(self, hunk: Hunk) -> bool:
        """Returns whether the file has the hunk applied."""
        applied, before = hunk.changed_lines(self.text, applied=True), hunk.changed_lines(self.text, applied=False)
        if not applied and not before:
            raise ImportFileError(
                f"--focus-diff: the hunk at line {hunk.start} fits {self.shown_path()} neither before nor after the "
                "change. Give --python the PyTorch that has the patch"
            )
        self.wanted.update(applied or before)
        return bool(applied)

    def shown_path(self) -> str:
        if self.path.startswith(TORCH_FOLDER):
            return "torch/" + self.path.removeprefix(TORCH_FOLDER)
        return "/".join(PurePath(self.path).parts[-2 if self._is_in_package() else -1 :])

    def _is_in_package(self) -> bool:
        return os.path.exists(os.path.join(os.path.dirname(self.path), "__init__.py"))

    def functions(self) -> Iterator[Fields]:
        runnable = _lines_of_calls(compile(self.tree, self.path, "exec", dont_inherit=True))
        users = [(node, _identifiers(node)) for node in self.tree.body if not isinstance(node, ast.ClassDef)]
        outside = set(self.wanted)
        # The summary and the page are made to be shared, so they hold no text of the user's own files.
        shown = self.text if self.path.startswith(TORCH_FOLDER) else [""] * len(self.text)
        for name, function, is_nested in self.definitions:
            span = set(_span(function))
            if not span & outside or (is_nested and name not in self.singled_out):
                continue
            if any(each.startswith(f"{name}.") for each in self.singled_out) and function.lineno not in self.wanted:
                continue
            outside -= span
            # A change to a signature or a decorator may matter to any line.
            wanted = span & runnable & self.wanted or span
            lines = [{"number": at, "text": shown[at - 1], "wanted": at in wanted} for at in sorted(span & runnable)]
            callers = [node for node, used in users if name in used and node is not function]
            yield self._entry(name, _own_names(function), [function]) | {
                "lines": lines,
                "callers": sorted(_names_of_callers(callers)) if len(callers) <= MOST_CALLERS else [],
            }
        statements = (node for node in ast.walk(self.tree) if isinstance(node, (ast.Assign, ast.Expr)))
        at_import = [node for node in statements if outside & set(range(node.lineno, (node.end_lineno or 0) + 1))]
        if names := _identifiers(*at_import):
            yield self._entry("", names, at_import)

    def _entry(self, name: str, names: set[str], nodes: list[ast.Assign | ast.Expr] | list[Function]) -> Fields:
        imports = (ast.unparse(node) for node in self.tree.body if isinstance(node, (ast.Import, ast.ImportFrom)))
        return {
            "path": self.path,
            "file": self.shown_path(),
            "name": name,
            "packages": self.shown_path() if self.path.startswith(TORCH_FOLDER) else " ".join(imports),
            "names": sorted(names),
            "mentions": sorted(_identifiers(*nodes)),
        }


def _names_of_callers(callers: list[ast.stmt]) -> set[str]:
    return set().union(*(_own_names(each) if isinstance(each, Function) else _operators(each) for each in callers))


def _find_loaded(written: str, imports: list[str]) -> str | None:
    """The file of PyTorch or of a loaded package that a path from a checkout, or a part of one, stands for."""
    parts = PurePath(written).parts
    module_file = getattr(sys.modules.get(PurePath(written).stem), "__file__", None)
    for path in filter(None, [*imports, module_file]):
        if path.endswith(os.path.join(os.sep, *parts)) or os.path.realpath(path) == os.path.realpath(written):
            return str(path)
    for start, package in enumerate(parts[:-1], 1):
        for root in getattr(sys.modules.get(package), "__path__", ()):
            if os.path.isfile(path := os.path.join(root, *parts[start:])):
                return os.path.abspath(path)
    return None


class Focus:
    """Paths are relative to the working folder. An ImportFileError says what names nothing."""

    def __init__(self, places: list[str], patches: list[str], imports: list[str]) -> None:
        self.notices: list[str] = []
        self._imports = imports
        self._files: dict[str, SourceFile] = {}
        for place in places:
            self._add_place(place)
        for patch in patches:
            self._add_patch(patch)
        self.functions = [function for file in self._files.values() for function in file.functions()]
        if not self.functions:
            raise ImportFileError(f"there is no Python code to focus on in {', '.join(places + patches)}")

    def _file(self, path: str) -> SourceFile:
        try:
            return self._files.get(path) or self._files.setdefault(path, SourceFile(path))
        except (OSError, SyntaxError, ValueError) as error:
            raise ImportFileError(f"cannot focus on {path}: {error}") from error

    def _add_place(self, place: str) -> None:
        written, _, wanted = place.partition(".py:")
        written = os.path.expanduser(f"{written}.py" if written != place else place)
        others = (os.path.abspath(each) for each in (written, TORCH_FOLDER + written) if os.path.isfile(each))
        path = _find_loaded(written, self._imports) or next(others, None)
        if path is None:
            raise ImportFileError(
                f"--focus: {written} is no file of this PyTorch or of an --import. Write it like "
                "torch/_inductor/lowering.py or torch/_inductor/lowering.py:var_mean_helper_"
            )
        file = self._file(path)
        wanted = wanted.strip(":() ").replace("::", ".")
        if numbers := re.fullmatch(r"(\d+)(?:-(\d+))?", wanted):
            file.wanted.update(range(int(numbers[1]), min(int(numbers[2] or numbers[1]), len(file.text)) + 1))
        elif wanted:
            file.want_function(wanted)
        else:
            file.wanted.update(range(1, len(file.text) + 1))

    def _add_patch(self, patch: str) -> None:
        changes = hunks_by_file(patch)
        if not changes:
            raise ImportFileError(f"--focus-diff: {patch} holds no change in the format of `git diff` or `diff -u`")
        left_out = []
        for written, hunks in changes.items():
            names = (written, written.partition("/")[2]) if written.endswith(".py") else ()
            path = next(filter(None, (_find_loaded(name, self._imports) for name in names if name)), None)
            if path is None:
                left_out.append(written.removeprefix("b/"))
            elif sum(map(self._file(path).want_hunk, hunks)) < len(hunks):
                self.notices.append(
                    f"{self._file(path).shown_path()} is as it was before the patch, so the change itself is not tested"
                )
        if left_out:
            self.notices.append(f"Left out of the focus, as no Python of the target: {', '.join(left_out)}")
