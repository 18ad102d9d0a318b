"""Submits a campaign to a real Slurm of two nodes, kills one task and requeues the other, and checks the merge.

It needs root, and installs Debian's Slurm and MUNGE if they are missing. The cluster has network, process, mount and
host-name namespaces of its own, with no interface but loopback, so it reaches nothing and ends with this script.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

BINARY = os.environ["STALEMATE_BINARY"]
PACKAGES = {"slurmctld": "slurmctld", "slurmd": "slurmd", "sbatch": "slurm-client", "munged": "munge", "ip": "iproute2"}
NODES = ("node0", "node1")
# A real bug that shows on the `eager` backend, which needs no C++ compiler.
SEED = Path(__file__).resolve().parents[2] / "corpus/regressions/negative_zero_arg.json"
CAMPAIGN_S = 60
PATIENCE_S = 600

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=controller(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
# A requeued job waits for its credential to expire.
AuthInfo=socket={root}/munge.socket,cred_expire=5
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool-%n
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
TaskProlog={root}/prolog
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=node0 NodeHostname=controller NodeAddr=127.0.0.1 Port=17001 CPUs=1
NodeName=node1 NodeHostname=controller NodeAddr=127.0.0.1 Port=17002 CPUs=1
PartitionName=fuzz Nodes=node0,node1 State=UP
"""


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def expect(holds: object, what: str) -> None:
    if not holds:
        raise AssertionError(what)
    print(f"ok: {what}", flush=True)


def wait_until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.5)
    expect(holds(), what)


def start_cluster(root: Path) -> None:
    run("hostname", "controller")
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # With 127.0.0.1 alone, getaddrinfo finds no address.
    (root / "hosts").write_text("127.0.0.1 localhost controller\n")
    run("mount", "--bind", root / "hosts", "/etc/hosts")

    (root / "munge.key").write_bytes(os.urandom(128))
    (root / "munge.key").chmod(0o600)
    (root / "slurm.conf").write_text(CONFIGURATION.format(root=root))
    (root / "prolog").write_text(f'#!/bin/sh\necho "export SLURM_TMPDIR={root}/disk-$SLURMD_NODENAME"\n')
    (root / "prolog").chmod(0o755)
    for node in NODES:
        (root / f"disk-{node}").mkdir()
    os.environ["SLURM_CONF"] = str(root / "slurm.conf")

    def start(name: str, *words: str) -> None:
        with (root / f"{name}.log").open("w") as log:
            subprocess.Popen(words, stdout=log, stderr=log)

    files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    start("munged", "munged", "--foreground", "--force", *(f"--{key}={root}/munge.{end}" for key, end in files.items()))
    wait_until("MUNGE is up", (root / "munge.socket").exists)
    start("slurmctld", "slurmctld", "-D")
    for node in NODES:
        start(node, "slurmd", "-D", "-N", node)
    wait_until(
        "two nodes are idle", lambda: run("sinfo", "--noheader", "--Node", "--format=%t").split() == ["idle"] * 2
    )


def processes_with(text: str) -> list[int]:
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(text) in (entry / "cmdline").read_bytes().replace(b"\0", b" "):
                found.append(int(entry.name))
    return found


def summary_of(folder: Path) -> dict[str, Any]:
    file = folder / "summary.json"
    summary: dict[str, Any] = json.loads(file.read_text()) if file.exists() else {"cases": 0}
    return summary


def is_midway(summary: dict[str, Any]) -> bool:
    return bool(summary["cases"] and summary["elapsed_s"] > CAMPAIGN_S / 3)


def contents(folder: Path) -> dict[Path, bytes]:
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_campaign(root: Path) -> None:
    out = root / "shared folder's 100%"
    shards = [out / "shards" / str(index) for index in range(2)]
    options = ["--shards=2", f"--time={CAMPAIGN_S}s", "--backend=eager", "--seed=1", "--sbatch=--partition=fuzz"]
    os.environ["CXX"] = "false"  # Spares each node the probes of a compiler that this backend does not use.
    jobs = json.loads(run(BINARY, "submit", *options, "--seeds", SEED, "--out", out, "--json").splitlines()[-1])

    wait_until("both shards are midway", lambda: all(is_midway(summary_of(shard)) for shard in shards))
    running = run("squeue", "--noheader", "--states=running", "--format=%N").split()
    expect(sorted(running) == list(NODES), "each node runs one task, and the merge waits")
    expect(all(processes_with(f"{root}/disk-{node}/stalemate-") for node in NODES), "workers use their node's disk")

    before = [summary_of(shard) for shard in shards]
    findings = contents(shards[1] / "findings")
    (victim,) = processes_with("--shard 1 ")
    os.kill(victim, signal.SIGKILL)
    run("scontrol", "requeue", f"{jobs['array_job']}_0")
    wait_until("the queue empties", lambda: not run("squeue", "--noheader"))
    expect("JobState=COMPLETED" in run("scontrol", "show", "job", str(jobs["merge_job"])), "the merge succeeded")
    expect(not processes_with(f"{root}/disk-"), "no worker is left")

    logs = [(out / f"slurm/shard-{index}.log").read_text() for index in range(2)]
    after = [summary_of(shard) for shard in shards]
    expect(
        [log.count("Report: ") for log in logs] == [2, 1], "the requeued task ended in order, and the killed one not"
    )
    for index, (log, old, new) in enumerate(zip(logs, before, after, strict=True)):
        expect("resuming after" in log and new["cases"] > old["cases"], f"shard {index} resumed")
        expect(CAMPAIGN_S <= new["elapsed_s"] < CAMPAIGN_S + old["elapsed_s"] / 2, "with the time that it had left")
        expect(new["adopted_cases"] > 0, "and took up the other's corpus")
    expect(findings.items() <= contents(shards[1] / "findings").items(), "the killed shard's findings are intact")
    expect(list(root.glob("disk-*/stalemate-cache-0/reproducers")), "compiler caches are on the nodes' disks")

    total = summary_of(out)
    expect(total["cases"] == sum(summary["cases"] for summary in after), f"the merge has all {total['cases']} cases")
    signatures = [json.loads(file.read_text())["signature"] for file in out.glob("findings/*/finding.json")]
    expect(len(signatures) == total["findings"] > 0 and (out / "report.html").exists(), f"and reports {signatures}")
    kept = contents(out / "findings") | contents(out / "corpus")
    run(BINARY, "merge", out)
    expect(summary_of(out) == total | {"new_findings": 0}, "a second merge counts nothing twice")
    expect(contents(out / "findings") | contents(out / "corpus") == kept, "and changes no finding or case")


def run_inside() -> None:
    with tempfile.TemporaryDirectory(prefix="slurm-", ignore_cleanup_errors=True) as folder:
        try:
            start_cluster(Path(folder))
            test_campaign(Path(folder))
        except Exception:
            for log in [*Path(folder).glob("*.log"), *Path(folder).glob("*/slurm/*.log")]:
                print(f"--- {log.name}", *log.read_text().splitlines()[-20:], sep="\n", file=sys.stderr)
            raise


def main() -> None:
    if sys.argv[1:] == ["--inside"] and os.getpid() == 1:
        run_inside()
        return
    if os.geteuid() != 0:
        raise SystemExit("this test needs root, for Slurm and for its namespaces")
    os.environ["PATH"] += ":/usr/sbin"
    if missing := [package for program, package in PACKAGES.items() if not shutil.which(program)]:
        run("apt-get", "update")
        run("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", "--no-install-recommends", *missing)
    run(BINARY, "submit", "--shards=1", "--dry-run")  # Installs PyTorch while there is still a network.
    for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_"))]:
        del os.environ[name]
    namespaces = ["--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
    os.execvp("unshare", ["unshare", *namespaces, sys.executable, __file__, "--inside"])


if __name__ == "__main__":
    main()
