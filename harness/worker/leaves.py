"""Flattens recorded values into the leaves of harness/observation.hpp."""

import ctypes
import hashlib
import json
import re
from dataclasses import dataclass

import torch

from .channel import Fields
from .opening import sampled

# Deeper than any real result. It stops a container that holds itself.
MAX_DEPTH = 16
MAX_REPR = 2000

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


@dataclass
class Sampled:
    """A tensor of which only this many elements are sent."""

    tensor: torch.Tensor
    count: int


@dataclass
class Summary:
    """What is sent in an object's place."""

    type: str
    text: str
    opaque: bool = False  # It may hold more than is sent.


def is_plain_tensor(tensor: torch.Tensor) -> bool:
    """Whether it has strided memory of its own, unlike a sparse, nested, fake or functional tensor."""
    return bool(
        tensor.layout is torch.strided
        and not tensor.is_nested
        and not tensor.is_quantized
        and not tensor._python_dispatch
        and torch._C._has_storage(tensor)
        and not torch._is_functional_tensor(tensor)
    )


def without_addresses(value: object) -> str:
    return repr(value) if isinstance(value, (str, bytes)) else _ADDRESS.sub("", repr(value))


def shortened(text: str) -> str:
    """The end of a long text is replaced by a digest, so that it still counts."""
    if len(text) <= MAX_REPR:
        return text
    return f"{text[:MAX_REPR]}... {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"


def _elements(tensor: torch.Tensor) -> bytes:
    if tensor.is_meta or tensor.numel() == 0:
        return b""
    if not (tensor.is_cpu and tensor.is_contiguous()) or tensor.is_conj() or tensor.is_neg() or tensor._is_zerotensor():
        tensor = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor.detach())
    return ctypes.string_at(tensor.data_ptr(), tensor.nbytes)


class Leaves:
    def __init__(self, values: dict[str, object]) -> None:
        self.by_path: Fields = {}
        self.elements: dict[str, bytes] = {}  # Of each tensor, by its path.
        self._storages: dict[int, int] = {}
        # The case's modes must neither see nor alter what is done here.
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            for path, value in values.items():
                self._add(path, value, 0)

    def written_since(self, earlier: "Leaves") -> dict[str, bytes]:
        """The earlier elements of each tensor that has other elements now, in the same dtype and shape."""

        def form(leaves: Leaves, path: str) -> list[object]:
            return [leaves.by_path[path]["tensor"][key] for key in ("dtype", "shape", "sample")]

        return {
            path: old
            for path, old in earlier.elements.items()
            if self.elements.get(path, old) != old and form(self, path) == form(earlier, path)
        }

    def _add(self, path: str, value: object, depth: int) -> None:
        if isinstance(value, torch.Tensor):
            self._add_tensor(path, value)
        elif isinstance(value, Sampled):
            self._add_tensor(path, value.tensor, value.count)
        elif isinstance(value, Summary):
            self._add_python(path, value)
        elif isinstance(value, (tuple, list, dict)):
            self._add_python(path, Summary(type(value).__name__, str(len(value)), opaque=depth == MAX_DEPTH))
            if depth < MAX_DEPTH:
                for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                    subscript = json.dumps(key) if isinstance(key, str) else repr(key)
                    self._add(f"{path}[{subscript}]", member, depth + 1)
        else:
            self._add_python(path, Summary(type(value).__name__, shortened(without_addresses(value))))

    def _add_python(self, path: str, summary: Summary) -> None:
        self.by_path[path] = {"python": {"type": summary.type, "repr": summary.text, "opaque": summary.opaque}}

    def _add_tensor(self, path: str, tensor: torch.Tensor, sample: int = 0) -> None:
        if not is_plain_tensor(tensor):
            self._add_python(path, Summary(type(tensor).__name__, f"{tensor.layout} {tensor.dtype}", opaque=True))
            return
        storage = 0
        if tensor.numel() > 0:
            storage = self._storages.setdefault(torch._C._storage_id(tensor), len(self._storages) + 1)
        self.by_path[path] = {
            "tensor": {
                "dtype": str(tensor.dtype).removeprefix("torch."),
                "device": str(tensor.device),
                "shape": tensor.shape,
                "strides": tensor.stride(),
                "requires_grad": tensor.requires_grad,
                "storage": storage,
                "offset": tensor.storage_offset(),
                "sample": sample,
            }
        }
        self.elements[path] = _elements(sampled(tensor, sample) if sample else tensor)
