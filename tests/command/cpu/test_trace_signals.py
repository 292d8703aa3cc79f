"""A signal reaches the traced program exactly once, however it was sent."""

import contextlib
import os
import pty
import signal
import sys
import time
from pathlib import Path

import pytest
from tracing import finish, needs_recorder

pytestmark = needs_recorder

# It takes signals as they come, so that two of a kind cannot merge, and ends at the last one.
COUNTER = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
if "leave" in sys.argv:
    os.setpgid(0, 0)
print(os.getpid(), flush=True)
while (number := signal.sigwait(signal.valid_signals())) != signal.SIGRTMAX:
    print(int(number), flush=True)
"""
SIGNALS = [
    *(signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGPIPE, signal.SIGTERM),
    *(signal.SIGCHLD, signal.SIGXCPU, signal.SIGWINCH, signal.SIGPWR, signal.SIGRTMIN + 3),
]


def state(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "Z"


def family(pid):
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def to_stallmap(pid, number):
    os.kill(pid, number)


def as_timeout_does(pid, number):
    if number < signal.SIGRTMIN:
        os.kill(pid, number)
    os.killpg(pid, number)


def to_each_process(pid, number):
    for member in family(pid):
        os.kill(member, number)


def to_each_in_reverse(pid, number):
    for member in reversed(family(pid)):
        os.kill(member, number)


def by_name(pid, number):
    for member in family(pid):
        if Path(f"/proc/{member}/comm").read_text() == "stallmap\n":
            os.kill(member, number)


def count(stallmap, *arguments):
    process = stallmap.start("trace", sys.executable, "-c", COUNTER, *arguments)
    return process, int(process.stdout.readline())


def received(process):
    os.kill(process.pid, signal.SIGRTMAX)
    numbers = sorted(map(int, process.stdout.read().split()))
    finish(process)
    return numbers


@pytest.mark.parametrize("group", ["stay", "leave"])
@pytest.mark.parametrize(
    "send", [to_stallmap, os.killpg, as_timeout_does, to_each_process, to_each_in_reverse, by_name]
)
def test_every_signal_arrives_once(stallmap, send, group):
    process, _ = count(stallmap, group)
    for number in SIGNALS:
        send(process.pid, number)
    assert received(process) == sorted(SIGNALS)


def test_real_time_signals_keep_their_number(stallmap):
    process, _ = count(stallmap)
    for send in [os.kill, os.killpg] * 10:
        send(process.pid, signal.SIGRTMIN)
    assert received(process) == [signal.SIGRTMIN] * 20


def test_a_second_request_to_end_is_not_swallowed(stallmap):
    process, _ = count(stallmap)
    os.killpg(process.pid, signal.SIGTERM)
    assert int(process.stdout.readline()) == signal.SIGTERM
    time.sleep(0.3)
    os.kill(process.pid, signal.SIGTERM)
    assert received(process) == [signal.SIGTERM]


def test_killing_stallmap_leaves_no_orphan(stallmap):
    process, program = count(stallmap)
    members = family(process.pid)
    process.kill()
    finish(process, -signal.SIGKILL)
    assert program in members
    stallmap.wait_until(lambda: all(state(member) == "Z" for member in members))


def test_a_shell_can_suspend_resume_and_interrupt_it(stallmap):
    shell, terminal = pty.fork()
    if shell == 0:
        os.chdir(stallmap.folder)
        os.execvpe("bash", ["bash", "--norc", "-i"], stallmap.env | {"HISTFILE": ""})
    seen = b""

    def type_and_await(keys, answer):
        nonlocal seen
        os.write(terminal, keys.encode())
        while answer.encode() not in seen:
            seen += os.read(terminal, 4096)
        seen = seen.partition(answer.encode())[2]

    signal.alarm(60)
    try:
        type_and_await(
            f"'{stallmap.program}' trace sh -c 'echo $((6*7)); exec tr a-z A-Z'\n", "42\r"
        )
        type_and_await("\x1a", "Stopped")
        type_and_await("fg\n", "A-Z")
        type_and_await("again\n", "AGAIN")
        type_and_await("\x03", "ended by signal 2")
    finally:
        signal.alarm(0)
        os.close(terminal)
        os.waitpid(shell, 0)
