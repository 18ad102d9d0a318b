"""Inductor's C++ toolchain: finds it, makes it vectorise, and keeps its slow preparations from run to run."""

import contextlib
import ctypes
import fcntl
import functools
import hashlib
import os
import platform
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch._inductor import codecache, cpp_builder, cpu_vec_isa

from .build import header_checksum
from .channel import Channel
from .refusal import UnusableTargetError


def compiler_version() -> str:
    """The first line of it, or nothing if there is no compiler."""
    try:
        return subprocess.check_output([cpp_builder.get_cpp_compiler(), "--version"], text=True).splitlines()[0]
    except Exception:
        return ""


def compiler_obstacle() -> str:
    """Why no kernel could be built, and what to do about it. Otherwise each failed build would look like a bug."""
    if not compiler_version():
        return "Inductor needs a C++ compiler and found none. Install g++ or name one in CXX"
    compiler = cpp_builder.get_cpp_compiler()
    includes = [
        f"-I{sysconfig.get_path('include', scheme)}" for scheme in (sysconfig.get_default_scheme(), "posix_prefix")
    ]
    for header, advice in (
        ("cstddef", "Install g++ or name a working C++ compiler in CXX"),
        ("Python.h", "Install this Python's headers (python3-dev on Debian)"),
    ):
        command = [compiler, "-x", "c++", "-E", *includes, "-"]
        run = subprocess.run(command, input=f"#include <{header}>\n".encode(), capture_output=True, check=False)
        if run.returncode != 0:
            complaint = run.stderr.decode(errors="replace").strip().partition("\n")[0]
            return f"Inductor cannot build kernels, because {compiler} fails on <{header}> ({complaint}). {advice}"
    return ""


@functools.cache
def cpu_model() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


@functools.cache
def _shared_sleef() -> str:
    """The libsleef that torch has loaded. PyPI's builds have none: theirs is part of libtorch."""
    for line in Path("/proc/self/maps").read_text(errors="surrogateescape").splitlines():
        path = line.split(maxsplit=5)[-1]
        if os.path.basename(path).startswith("libsleef.so"):
            return path
    return ""


def share_sleef() -> bool:
    """Lets kernels use Sleef, which Inductor does not link them to. Returns whether that was needed."""
    if _shared_sleef():
        ctypes.CDLL(_shared_sleef(), mode=ctypes.RTLD_GLOBAL)
    return bool(_shared_sleef())


def vector_isa() -> str:
    # Inductor loads its probe in another process, which needs Sleef too. LD_PRELOAD cannot name a path with a space.
    environment = {}
    if sleef := _shared_sleef():
        for variable, entry in zip(("LD_LIBRARY_PATH", "LD_PRELOAD"), os.path.split(sleef), strict=True):
            environment[variable] = os.pathsep.join(filter(None, (os.environ.get(variable), entry)))
    with mock.patch.dict(os.environ, environment):
        isa = cpu_vec_isa.pick_vec_isa()
    return "" if isa is cpu_vec_isa.invalid_vec_isa else str(isa)


class WarmStore:
    """Keeps precompiled headers and passed vector probes, each in a folder of its own.

    An entry is made under a lock and counts only once its result is written, so pools can share the store and a killed
    process leaves nothing that is used.
    """

    def __init__(self, folder: str, compiler: str) -> None:
        self.channel: Channel | None = None  # Told while a script waits here, which is no part of its own time.
        self._folder = Path(folder)
        installed = os.stat(torch._C.__file__).st_ctime_ns
        headers = header_checksum(Path(torch.__file__).parent)
        self._identity = (torch.__file__, str(torch.__version__), installed, headers, compiler, cpu_model())
        self._keep_probes()
        if hasattr(codecache, "_precompile_header") and hasattr(codecache, "_HEADER_DIR"):
            self._keep_headers()

    def require_writable(self) -> None:
        """Otherwise the first kernel that needs a new header would fail to build, and look like a bug."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._folder).close()
        except OSError as error:
            raise UnusableTargetError(
                f"cannot write in the cache folder {self._folder.parent}: {error.strerror}. "
                "Set STALEMATE_CACHE to a folder that is writable"
            ) from error

    def _keep_probes(self) -> None:
        check_build = cpu_vec_isa.VecISA.check_build

        def check_build_once(isa: Any, code: str) -> bool:
            key = ("probe", code, isa._arch_flags)
            return bool(self._fetch(key, lambda _: "passed" if check_build(isa, code) else ""))

        cpu_vec_isa.VecISA.check_build = check_build_once

    def _keep_headers(self) -> None:
        precompile = getattr(codecache._precompile_header, "__wrapped__", codecache._precompile_header)

        def precompile_once(header: str, command_line: str, **options: Any) -> str:
            def make(entry: Path) -> str:
                with mock.patch.multiple(codecache, _HEADER_DIR=str(entry), _HEADER_LOCK_DIR=str(entry)):
                    return str(precompile(header, command_line, **options))

            return self._fetch(("header", header, command_line), make)

        codecache._precompile_header = precompile_once

    def _fetch(self, key: tuple[str, ...], make: Callable[[Path], str]) -> str:
        """What `make` returned for this key, now or in an earlier run. An empty result is not kept."""
        digest = hashlib.sha256(repr((self._identity, str(self._folder), key)).encode()).hexdigest()
        entry = self._folder / f"{key[0]}-{digest[:16]}"
        result = entry / "result"
        with contextlib.suppress(OSError):
            os.utime(entry)  # harness/pool/housekeeping.cpp prunes the least recently used.
        if not result.exists():
            with self._excused(), self._locked(entry):
                if not result.exists():
                    shutil.rmtree(entry, ignore_errors=True)
                    entry.mkdir()
                    if not (made := make(entry)):
                        return ""
                    (entry / "draft").write_text(made)
                    (entry / "draft").rename(result)
        return result.read_text()

    @contextlib.contextmanager
    def _locked(self, entry: Path) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with entry.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextlib.contextmanager
    def _excused(self) -> Iterator[None]:
        if self.channel:
            self.channel.send("preparing", {"under_way": True})
        try:
            yield
        finally:
            if self.channel:
                self.channel.send("preparing", {"under_way": False})
