"""The keeper: leads the worker's session, and ends every process in it once the pool or the fork server has gone.

It never imports torch, so it can act at any moment. The pool holds the other end of the lifeline, which closes however
the pool's process ends.
"""

import contextlib
import ctypes
import os
import select
import shutil
import signal
import socket
import sys
import traceback

from .channel import Channel

# The descriptors that harness/pool/session.cpp hands over.
CHANNEL_FD = 3
LIFELINE_FD = 4

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def session_members() -> list[int]:
    keeper = os.getpid()
    members = []
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(OSError):
            if pid != keeper and os.getsid(pid) == keeper:
                members.append(pid)
    return members


def end_session() -> None:
    """Orphans pass to the keeper, so the session is empty once it has reaped everything."""
    while members := session_members():
        for pid in members:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in members:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)


def reap_orphans(server: int) -> bool:
    """Returns whether the server is still running."""
    while pid := os.waitpid(-1, os.WNOHANG)[0]:
        if pid == server:
            return False
    return True


def run_server() -> None:
    channel = Channel(socket.socket(fileno=CHANNEL_FD))
    try:
        from .startup import serve_target

        serve_target(channel)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(1)


def main() -> None:
    folder = os.path.dirname(os.path.dirname(__file__))
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    os.set_inheritable(CHANNEL_FD, False)
    server = os.fork()
    if server == 0:
        os.close(LIFELINE_FD)
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        run_server()
    os.close(CHANNEL_FD)

    # A scheduler may signal every process of a job. The keeper must be the last to go.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    while reap_orphans(server) and not select.select([LIFELINE_FD], [], [], 1)[0]:
        pass
    end_session()
    os.read(LIFELINE_FD, 1)  # Until then the pool may still read the logs.
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
