"""The worker's end of the protocol that harness/pool/protocol.hpp defines."""

from __future__ import annotations

import json
import socket
import struct
from typing import Any

Fields = dict[str, Any]

_HEADER = struct.Struct("<II")
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.descriptors: list[int] = []  # Those that came with the latest message.

    def send(self, tag: str, fields: Fields, payload: bytes = b"") -> None:
        text = _encode({tag: fields}).encode(errors="replace")
        self.connection.sendall(_HEADER.pack(len(text), len(payload)) + text + payload)

    def receive(self) -> tuple[str, Fields]:
        """Raises EOFError once the pool has closed its end."""
        start, self.descriptors, _, _ = socket.recv_fds(self.connection, _HEADER.size, 1)
        size, _ = _HEADER.unpack(start + self._read(_HEADER.size - len(start)))
        ((tag, fields),) = json.loads(self._read(size)).items()
        return tag, fields

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            piece = self.connection.recv(size - len(data))
            if not piece:
                raise EOFError
            data += piece
        return data
