"""Line coverage of PyTorch's compiler. Each line reports once in a process and costs nothing afterwards."""

import os
import sys
import zlib
from types import CodeType
from typing import Any

from .channel import Fields
from .errors import TORCH_FOLDER
from .witness import hide_from_dynamo

_FOLDERS = tuple(TORCH_FOLDER + name + os.sep for name in ("_dynamo", "_functorch", "_inductor", "_decomp", "_refs"))


class LineCoverage:
    def __init__(self) -> None:
        self._monitoring: Any = getattr(sys, "monitoring", None)
        self._reached: list[tuple[str, int]] = []
        self._file_ids: dict[str, int] = {}
        self._focus: dict[str, dict[int, int]] = {}  # By real path and number, each line's place in the focus.
        self._focus_of: dict[str, dict[int, int]] = {}  # The same, by the name that a code object has.
        self._focus_reached: set[tuple[CodeType, int]] = set()
        self.unavailable = ""
        if self._monitoring is None:
            self.unavailable = "line coverage needs Python 3.12 or later"
        elif self._monitoring.get_tool(self._monitoring.COVERAGE_ID) is not None:
            self.unavailable = "another coverage tool is running in this interpreter"

    def set_focus(self, functions: list[Fields]) -> None:
        lines = [(function["path"], line["number"]) for function in functions for line in function.get("lines", ())]
        for place, (path, number) in enumerate(lines):
            self._focus.setdefault(os.path.realpath(path), {})[number] = place

    def start(self) -> None:
        if self.unavailable:
            return
        monitoring, reached = self._monitoring, self._reached
        tool, events = monitoring.COVERAGE_ID, monitoring.events

        # Only the compiler's functions get line events, so the bytecode that Dynamo reads and writes has none.
        def on_start(code: CodeType, offset: int) -> object:
            file = code.co_filename
            if self._focus and file not in self._focus_of:
                self._focus_of[file] = self._focus.get(os.path.realpath(file), {})
            if file.startswith(_FOLDERS) or self._focus_of.get(file):
                monitoring.set_local_events(tool, code, events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            reached.append((code.co_filename, line))
            if line in self._focus_of.get(code.co_filename, ()):
                self._focus_reached.add((code, line))
            return monitoring.DISABLE

        monitoring.use_tool_id(tool, "stalemate")
        for event, callback in ((events.PY_START, on_start), (events.LINE, on_line)):
            hide_from_dynamo(callback)
            monitoring.register_callback(tool, event, callback)
        monitoring.set_events(tool, events.PY_START)

    def take(self) -> list[int]:
        """The lines first reached since the last call: a hash of the file's place in torch, above the line number."""
        lines = list({self._file_id(file) << 32 | line for file, line in self._reached})
        self._reached.clear()
        return lines

    def take_focus(self) -> list[int]:
        """The places of the focus's lines that have run since the last call. Unlike others, they then report again."""
        reached, self._focus_reached = self._focus_reached, set()
        for code in {code for code, _ in reached}:
            for events in (0, self._monitoring.events.LINE):
                self._monitoring.set_local_events(self._monitoring.COVERAGE_ID, code, events)
        return sorted({self._focus_of[code.co_filename][line] for code, line in reached})

    def _file_id(self, file: str) -> int:
        if file not in self._file_ids:
            self._file_ids[file] = zlib.crc32(os.fsencode(file.removeprefix(TORCH_FOLDER)))
        return self._file_ids[file]
