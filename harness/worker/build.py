"""Reads the source of PyTorch's compiler before it is imported, and tells one build of the target from another."""

import functools
import importlib.util
import itertools
import os
import re
import sys
import sysconfig
import zlib
from collections.abc import Iterator
from pathlib import Path

# The packages of PyTorch that trace, compile or export a program.
_COMPILER_PACKAGES = (
    *("_decomp", "_dynamo", "_export", "_functorch", "_higher_order_ops", "_inductor", "_logging", "_prims"),
    *("_prims_common", "_refs", "_subclasses", "compiler", "export", "fx", "jit"),
)

# The headers that hold what Inductor's kernels and wrappers compute with.
_KERNEL_HEADERS = (
    *("ATen/*", "ATen/core/*", "ATen/cpu/**/*", "ATen/native/*", "ATen/native/cpu/*", "c10/util/*"),
    *("torch/csrc/inductor/**/*", "torch/headeronly/**/*"),
)

# These variables say where tools, libraries and devices are, belong to another program, or are set by the pool itself.
_KEPT = re.compile(
    r".*(PATH|HOME|PREFIX|ROOT|_DIR|_EXE|_LIB|INCLUDE|CXX|DEVICES|_ARCH|_ARCH_LIST|CAPABILITY|COMPILE_THREADS)"
    r"|(CUBLAS|KMP|OMP|TRITON)_.*"
)
# PyTorch often reads its own variables through a helper or a constant, so any mention of such a name counts.
_OWN_NAME = re.compile(rb'"((?:PY)?TORCH[A-Z0-9_]+)"')
_READS = (re.compile(rb'environ(?:\.get\(|\[)\s*"(\w+)"'), re.compile(rb'getenv\(\s*"(\w+)"'))


@functools.cache
def header_checksum(torch_folder: Path) -> int:
    """Kernels are compiled with PyTorch's headers as they are, so an edit there takes effect with no rebuild."""
    checksum = 0
    # conda-forge keeps them apart from the package.
    for root, pattern in itertools.product((torch_folder, Path(sys.prefix)), _KERNEL_HEADERS):
        for file in sorted(filter(Path.exists, root.glob(f"include/{pattern}.h"))):
            checksum = zlib.crc32(file.read_bytes(), checksum)
    return checksum


def _compiler_sources() -> Iterator[bytes]:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return
    torch_folder = Path(spec.origin).parent
    files = [file for package in _COMPILER_PACKAGES for file in (torch_folder / package).rglob("*.py")]
    for file in sorted([*files, *torch_folder.glob("_meta_*.py")], key=str):
        yield file.read_bytes()
    yield str(header_checksum(torch_folder)).encode()
    # The libraries are too large to read at every start, and a rebuild nearly always changes their sizes.
    yield repr(sorted(file.stat().st_size for file in torch_folder.glob("lib/libtorch*.so") if file.exists())).encode()


def checksum_of_modules(names: set[str], checksum: int = 0) -> int:
    """Covers the files of these modules, except those of Python, PyTorch and the worker."""
    for name in sorted(names):
        file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
        if isinstance(file, str) and name.partition(".")[0] not in ("torch", "__main__", __package__):
            in_standard_library = file.startswith(sysconfig.get_path("stdlib")) and "-packages" not in file
            if not in_standard_library and os.path.isfile(file):
                checksum = zlib.crc32(Path(file).read_bytes(), checksum)
    return checksum


class Build:
    def __init__(self) -> None:
        self._checksum = 0
        self._variables: set[bytes] = set()
        for source in _compiler_sources():
            self._checksum = zlib.crc32(source, self._checksum)
            for pattern in (_OWN_NAME, *_READS):
                self._variables.update(pattern.findall(source))
        self.add_modules(set(sys.modules))  # A .pth file or sitecustomize may have loaded a patch already.

    def remove_compiler_variables(self) -> list[str]:
        """Removes each inherited variable that the compiler would read, and returns their names."""
        read = (name for name in os.environ if os.fsencode(name) in self._variables)
        names = sorted(name for name in read if not _KEPT.fullmatch(name))
        for name in names:
            del os.environ[name]
        return names

    def add_modules(self, names: set[str]) -> None:
        self._checksum = checksum_of_modules(names, self._checksum)

    def checksum(self, version: str) -> str:
        return f"{zlib.crc32(version.encode(), self._checksum):08x}"
