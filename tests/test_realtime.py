"""Pinning, priority, locked memory and busy polling take effect, or say why the system refused."""

import ctypes
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from harness import SOCKETS, receive, refusal, send, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these settings are Linux's")

ENDPOINTS = [f"--{name}=tcp://127.0.0.1:*" for name in SOCKETS]
PR_CAPBSET_DROP, CAP_IPC_LOCK, CAP_SYS_NICE = 24, 14, 23


def threads(daemon):
    """The names of all but the predicting thread, by id."""
    tasks = {int(task.name): task for task in Path(f"/proc/{daemon.process.pid}/task").iterdir()}
    return {
        thread: (task / "comm").read_text().strip() for thread, task in tasks.items() if thread != daemon.process.pid
    }


def status_number(daemon, key):
    return int(re.search(rf"^{key}:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text(), re.M)[1])


def prediction(daemon):
    """Walks Pac-Man up to a junction, leaving the daemon idle before each step."""
    game, subscriber = daemon.publisher("game"), daemon.subscriber("attention")
    for seq, x in enumerate([3, 4, 5]):
        send(game, "frame", {"seq": seq, "t": seq / 60, "trial": 1, "pacman": [x, 6]})
        until(lambda seq=seq: daemon.ask("status")["inputs"]["game"]["received"] > seq)
        daemon.ask("ping")
    while (message := receive(subscriber))[0] != "attention":
        pass
    return message[1]


def without_privileges():
    """Makes a child as limited as an ordinary user's process, even under root."""
    for limit in (resource.RLIMIT_RTPRIO, resource.RLIMIT_MEMLOCK):
        resource.setrlimit(limit, (0, 0))
    for capability in (CAP_IPC_LOCK, CAP_SYS_NICE):
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)


def allowed(statement, **options):
    return subprocess.run([sys.executable, "-c", statement], capture_output=True, **options).returncode == 0


PRIORITY = "import os; os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(5))"
#: Locks more address space than the daemon has.
LOCKING = "import ctypes, mmap; room = mmap.mmap(-1, 1 << 30); assert ctypes.CDLL(None).mlockall(7) == 0"


def test_only_the_predicting_thread_is_pinned(serve, tmp_path):
    cores = os.sched_getaffinity(0)
    daemon = serve("--core", max(cores), "--record", tmp_path)
    assert prediction(daemon)["junction"] == [6, 6]
    assert os.sched_getaffinity(daemon.process.pid) == {max(cores)}
    until(lambda: all(os.sched_getaffinity(thread) >= cores for thread in threads(daemon)))


@pytest.mark.parametrize("pinned", [None, min, max])
def test_other_threads_keep_to_the_cores_that_the_daemon_was_started_on(serve, tmp_path, pinned):
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        pytest.skip("there is only one core")
    given = min(cores)
    (tmp_path / "rig.toml").write_text('player = "rig.player"')
    flags = ["--config", tmp_path / "rig.toml", "--record", tmp_path, *(["--core", pinned(cores)] if pinned else [])]
    daemon = serve(*flags, preexec_fn=lambda: os.sched_setaffinity(0, {given}))

    def status(thread, key):
        text = Path(f"/proc/{daemon.process.pid}/task/{thread}/status").read_text()
        return re.search(rf"^{key}:\s*(\S+)", text, re.M)[1]

    # A thread that has been named and has gone to sleep is past choosing its cores.
    until(lambda: {"recorder", "player"} <= set(threads(daemon).values()))
    until(lambda: all(status(thread, "State") == "S" for thread in threads(daemon)))
    until(lambda: {status(thread, "Cpus_allowed_list") for thread in threads(daemon)} == {str(given)})
    assert status(daemon.process.pid, "Cpus_allowed_list") == str(pinned(cores) if pinned else given)


def test_priority_reaches_the_sockets_threads_but_not_the_recorder(serve, tmp_path):
    if not allowed(PRIORITY):
        pytest.skip("this system gives no real-time priority")
    daemon = serve("--priority", 5, "--record", tmp_path)
    assert prediction(daemon)["junction"] == [6, 6]
    assert os.sched_getscheduler(daemon.process.pid) == os.SCHED_FIFO
    assert os.sched_getparam(daemon.process.pid).sched_priority == 5
    recorder = until(lambda: [thread for thread, name in threads(daemon).items() if name == "recorder"])[0]
    until(lambda: os.sched_getscheduler(recorder) == os.SCHED_OTHER)
    # Not every build of ZeroMQ names its two I/O threads.
    assert sum(os.sched_getscheduler(thread) == os.SCHED_FIFO for thread in threads(daemon)) >= 2


def test_memory_is_locked_only_when_asked(serve):
    if not allowed(LOCKING):
        pytest.skip("this system locks too little memory")
    daemon = serve("--lock-memory")
    assert prediction(daemon)["junction"] == [6, 6]
    assert status_number(daemon, "VmLck") > 0 == status_number(serve(), "VmLck")


def test_busy_polling_never_sleeps(serve):
    def sleeps_between_statuses(daemon):
        subscriber, before = daemon.subscriber(), status_number(daemon, "voluntary_ctxt_switches")
        receive(subscriber)
        return status_number(daemon, "voluntary_ctxt_switches") - before

    daemon = serve("--busy-poll")
    assert prediction(daemon)["junction"] == [6, 6]
    until(lambda: sleeps_between_statuses(daemon) == 0)
    assert sleeps_between_statuses(serve()) > 0


def test_work_ahead_can_be_turned_off_and_changes_no_prediction(serve):
    daemons = [serve(), serve("--no-work-ahead")]
    ahead, plain = map(prediction, daemons)
    assert [daemon.ask("status")["predictions"]["ahead"] for daemon in daemons] == [1, 0]
    assert all(ahead[key] == plain[key] for key in ("choice", "rollout", "forecast"))


@pytest.mark.parametrize(
    ("flag", "statement", "advice"),
    [("--priority=5", PRIORITY, "ulimit -r"), ("--lock-memory", LOCKING, "ulimit -l")],
    ids=["priority", "memory"],
)
def test_a_refusal_says_which_limit_to_raise(flag, statement, advice):
    if allowed(statement, preexec_fn=without_privileges):
        pytest.skip("this system cannot be made to refuse")
    message = refusal("serve", *ENDPOINTS, flag, preexec_fn=without_privileges)
    assert "the system refused" in message
    assert advice in message


def test_a_core_or_priority_that_cannot_be_is_named():
    assert "refused core 100000" in refusal("serve", *ENDPOINTS, "--core=100000")
    assert "from 1 to 99, not 0" in refusal("serve", *ENDPOINTS, "--priority=0")
