import os
import re
import select
import shlex
import signal
import socket
import subprocess
import termios
import time
from contextlib import contextmanager

import pytest

from fixbase.api.client.tail import TAIL_BYTES, Tail
from tests.team import FIXBASE, QUOTA, fill

LAUNCH = [FIXBASE[0], "-c", "from fixbase.api.launch import main; main()"]
RUN = [*LAUNCH, "run", "--"]


def run(script, *options, **how):
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "input": b"", "timeout": 120} | how
    return subprocess.run([*LAUNCH, "run", *(options or ["--"]), "sh", "-c", script], **how)


@contextmanager
def started(script):
    with subprocess.Popen([*RUN, "sh", "-c", script], stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process
        finally:
            process.kill()


class Shell:
    """An interactive bash on a terminal of its own."""

    def __init__(self):
        self.terminal, end = os.openpty()
        termios.tcsetwinsize(end, (31, 101))
        environment = os.environ | {"PS1": "prompt> ", "TERM": "xterm", "HISTFILE": ""}
        self.process = subprocess.Popen(
            ["bash", "--norc", "--noediting", "-i"], env=environment, preexec_fn=lambda: os.login_tty(end)
        )
        os.close(end)
        self._unread = ""
        self.expect("prompt> ")

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def expect(self, pattern):
        deadline = time.monotonic() + 60
        while not (found := re.search(pattern, self._unread)):
            assert select.select([self.terminal], [], [], max(0, deadline - time.monotonic()))[0], self._unread
            self._unread += os.read(self.terminal, 4096).decode()
        self._unread = self._unread[found.end() :]
        return found


@pytest.fixture
def shell():
    shell = Shell()
    yield shell
    os.close(shell.terminal)
    shell.process.wait(60)


def test_a_command_that_succeeds_is_untouched():
    data = bytes(range(256)) * 20_000
    done = run("cat; printf 'Error: survived' >&2", input=data)
    assert (done.returncode, done.stdout == data, done.stderr) == (0, True, b"Error: survived")


def test_a_command_that_succeeds_waits_for_no_library():
    done = run("true", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert b"fixbase.api.client.wrapping" in done.stderr and not re.search(b"typer|pydantic|rich", done.stderr)


def test_outputs_that_go_to_one_place_keep_their_order():
    done = run("for n in 1 2 3; do echo out; echo err >&2; done", stderr=subprocess.STDOUT)
    assert done.stdout == b"out\nerr\n" * 3


def test_a_failure_gets_its_fix_on_stderr_and_keeps_its_status(tmp_path):
    fill(tmp_path)
    (tmp_path / "error").write_text(QUOTA)
    done = run("seq 3; cat error; exit 7", cwd=tmp_path, env=os.environ | {"FIXBASE_KB": str(tmp_path)})
    assert (done.returncode, done.stdout.decode()) == (7, f"1\n2\n3\n{QUOTA}")
    assert b"widgetctl grow" in done.stderr and b"on line 4" in done.stderr


def test_a_search_that_fails_leaves_the_status_alone():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = run("echo Error: broken; kill -KILL $$", "--server", f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert done.returncode == -signal.SIGKILL and b"Could not look for a fix. Cannot reach" in done.stderr


def test_a_missing_command_exits_as_in_a_shell():
    done = subprocess.run([*RUN, "no-such-tool"], capture_output=True)
    assert done.returncode == 127 and b"Cannot run 'no-such-tool'" in done.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_once(send):
    count = "import signal, time; got = []; signal.signal(2, lambda *_: got.append(1)); print('ready', flush=True)\n"
    count += "while not got: time.sleep(0.01)\ntime.sleep(0.3); raise SystemExit(40 + len(got))"
    with started(shlex.join(["exec", FIXBASE[0], "-c", count])) as process:
        send(process.pid, signal.SIGINT)
        assert process.wait(60) == 41


def test_it_can_be_stopped_while_nobody_reads_its_output():
    with started("echo ready; exec yes") as process:
        time.sleep(0.2)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM


def test_a_closed_reader_ends_the_command():
    with started("echo ready; exec yes") as process:
        process.stdout.close()
        assert process.wait(60) == -signal.SIGPIPE


def test_a_background_child_neither_holds_it_up_nor_loses_its_output(tmp_path):
    go = tmp_path / "go"
    with started(f"(until [ -e {go} ]; do sleep 0.05; done; echo late) & echo ready") as process:
        try:
            assert process.wait(60) == 0
        finally:
            go.touch()
        assert process.stdout.read() == b"late\n"


def test_at_a_keyboard(shell):
    script = 'test -t 0 -a -t 1 -a -t 2 && stty size; read name </dev/tty; echo "hi-$name"; read more; stty size; cat'
    shell.type(f"stty -g; {shlex.join([*RUN, 'sh', '-c', script])}\n")
    mode = shell.expect(r"[0-9a-f:]{40,}")[0]
    shell.expect("31 101\r\n")
    shell.type("Ines\r")
    shell.expect("hi-Ines\r\n")
    termios.tcsetwinsize(shell.terminal, (40, 90))
    shell.type("\x1a")
    shell.expect("(?s)Stopped.*prompt> ")
    shell.type("fg\n")
    shell.expect("(?s)fg.*stty size; cat")
    shell.type("on\n")
    shell.expect("40 90\r\n")
    shell.type("still here\n")
    shell.expect("(still here\r\n){2}")  # a shell can lose an interrupt while it starts a command
    shell.type("\x03")
    shell.expect("prompt> ")
    shell.type("echo status-$?; stty -g\n")
    shell.expect(f"status-130\r\n{mode}")


def test_each_stream_is_a_terminal_only_where_ours_is(shell):
    script = 'test -t 1 || echo "piped-$(cat)"; test -t 2 && echo "terminal-$?" >&2'
    shell.type(f"echo in | {shlex.join([*RUN, 'sh', '-c', script])} | tr a-z A-Z | sort\n")
    shell.expect("terminal-0\r\nPIPED-IN\r\n")


def test_the_tail_is_bounded_and_counts_what_it_dropped():
    tail, line = Tail(), b"x" * 99 + b"\n"
    for _ in range(200):
        tail.add(1, line * 600)
    kept = tail.content()
    assert TAIL_BYTES - len(line) <= len(kept) <= 2 * TAIL_BYTES and kept.startswith(line)
    assert tail.dropped_lines + kept.count(b"\n") == 200 * 600
