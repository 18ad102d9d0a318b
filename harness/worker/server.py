"""The fork server: starts and ends processes as the pool asks, and reports how each one ended."""

import contextlib
import os
import select
import shutil
import signal
import socket
import sys
import tempfile
import traceback

from .channel import Channel, Fields
from .runner import Runner

_OUTPUT_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_APPEND
_CANNOT_RUN = 127  # As a shell reports it.


def _kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def _scratch_of(process_id: int) -> str:
    """A process's own TMPDIR. It is removed at the end, with whatever a killed compiler has left there."""
    return os.path.join(os.environ["TMPDIR"], f"scratch-{process_id}")


def _make_scratch(process_id: int) -> str:
    with contextlib.suppress(OSError):  # The process then meets the same full disk, and reports it.
        os.mkdir(_scratch_of(process_id))
    return _scratch_of(process_id)


class ForkServer:
    """Each process leads a group of its own, so that its compilers end with it."""

    def __init__(self, channel: Channel, runner: Runner) -> None:
        self._channel = channel
        self._runner = runner
        self._ids: dict[int, int] = {}  # The pool's id of each process, by pid.
        self._exits, self._exit_signal = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)

    def serve(self) -> None:
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._exit_signal, warn_on_full_buffer=False)
        handlers = {"fork": self._fork, "spawn": self._spawn, "kill": self._kill}
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                ready, _, _ = select.select([self._channel.connection.fileno(), self._exits], [], [])
                if self._exits in ready:
                    os.read(self._exits, 4096)
                    self._reap()
                else:
                    tag, request = self._channel.receive()
                    handlers[tag](request)

    def _fork(self, request: Fields) -> None:
        with socket.socket(fileno=self._channel.descriptors[0]) as connection:
            pid = os.fork()
            if pid == 0:
                self._run_child(connection, request)
        with contextlib.suppress(OSError):
            os.setpgid(pid, pid)  # The child does so too: either may run first.
        self._ids[pid] = request["id"]
        self._channel.send("forked", {"id": request["id"], "pid": pid})

    def _run_child(self, connection: socket.socket, request: Fields) -> None:
        try:
            os.setpgid(0, 0)
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            self._channel.connection.close()
            connection.set_inheritable(False)
            tempfile.tempdir = os.environ["TMPDIR"] = _make_scratch(request["id"])
            log = os.open(request["output"], _OUTPUT_FLAGS, 0o600)
            os.dup2(log, 1)
            os.dup2(log, 2)
            self._runner.serve(Channel(connection))
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stderr.flush()
            os._exit(1)

    def _spawn(self, request: Fields) -> None:
        command = request["command"]
        redirect = [(os.POSIX_SPAWN_OPEN, 1, request["output"], _OUTPUT_FLAGS, 0o600), (os.POSIX_SPAWN_DUP2, 1, 2)]
        environment = {**os.environ, "TMPDIR": _make_scratch(request["id"])}
        try:
            pid = os.posix_spawnp(command[0], command, environment, file_actions=redirect, setpgroup=0)
        except OSError:
            shutil.rmtree(environment["TMPDIR"], ignore_errors=True)
            self._channel.send("exited", {"id": request["id"], "status": _CANNOT_RUN})
        else:
            self._ids[pid] = request["id"]

    def _kill(self, request: Fields) -> None:
        for pid, process_id in self._ids.items():
            if process_id == request["id"]:
                _kill_group(pid)

    def _reap(self) -> None:
        while self._ids:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if pid == 0:
                return
            if pid in self._ids:
                _kill_group(pid)
                shutil.rmtree(_scratch_of(self._ids[pid]), ignore_errors=True)
                cpu_s = usage.ru_utime + usage.ru_stime
                fields = {"id": self._ids.pop(pid), "status": os.waitstatus_to_exitcode(status), "cpu_s": cpu_s}
                self._channel.send("exited", fields)
