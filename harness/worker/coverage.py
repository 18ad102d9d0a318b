"""Line coverage of PyTorch's compiler. Each line reports once in a process and costs nothing afterwards."""

import os
import sys
import zlib
from types import CodeType
from typing import Any

from .errors import TORCH_FOLDER
from .witness import hide_from_dynamo

_FOLDERS = tuple(TORCH_FOLDER + name + os.sep for name in ("_dynamo", "_functorch", "_inductor", "_decomp", "_refs"))


class LineCoverage:
    def __init__(self) -> None:
        self._monitoring: Any = getattr(sys, "monitoring", None)
        self._reached: list[tuple[str, int]] = []
        self._file_ids: dict[str, int] = {}
        self.unavailable = ""
        if self._monitoring is None:
            self.unavailable = "line coverage needs Python 3.12 or later"
        elif self._monitoring.get_tool(self._monitoring.COVERAGE_ID) is not None:
            self.unavailable = "another coverage tool is running in this interpreter"

    def start(self) -> None:
        if self.unavailable:
            return
        monitoring, reached = self._monitoring, self._reached
        tool, events = monitoring.COVERAGE_ID, monitoring.events

        # Only the compiler's functions get line events, so the bytecode that Dynamo reads and writes has none.
        def on_start(code: CodeType, offset: int) -> object:
            if code.co_filename.startswith(_FOLDERS):
                monitoring.set_local_events(tool, code, events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            reached.append((code.co_filename, line))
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

    def _file_id(self, file: str) -> int:
        if file not in self._file_ids:
            self._file_ids[file] = zlib.crc32(os.fsencode(file.removeprefix(TORCH_FOLDER)))
        return self._file_ids[file]
