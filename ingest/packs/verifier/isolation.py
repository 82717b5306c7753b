"""Linux namespaces, where the verifier may make them: no network but loopback, and no process left behind."""

import ctypes
import functools
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fixbase.kb.system import posix

CLONE_NEWNET = 0x40000000
HOST_NAME = "laptop"
UNSHARE = ["unshare", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
SYSTEM_SCRIPT = Path(__file__).with_name("system.sh")


@functools.cache
def available() -> bool:
    if not posix.is_root() or not all(map(shutil.which, ["unshare", "ip"])):
        return False
    return subprocess.run([*UNSHARE, "--net", "true"], capture_output=True).returncode == 0


@contextmanager
def private_network() -> Iterator[None]:
    """Meanwhile this thread, and the threads and services that it starts, have a loopback of their own and no more."""
    if not available():
        yield
        return
    with open("/proc/thread-self/ns/net", "rb") as usual:
        if posix.c_function("unshare")(CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "cannot make a network namespace")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            posix.c_function("setns")(usual.fileno(), CLONE_NEWNET)


def isolated(command: list[str], *, own_network: bool) -> list[str]:
    if not available():
        return command
    # The shell stays as process 1, so that the command has ordinary signal handling and orphans are reaped.
    enter = f'hostname {HOST_NAME} && {shutil.which("ip")} link set lo up && "$@"; exit'
    return [*UNSHARE, *(["--net"] if own_network else []), "sh", "-c", enter, "sh", *command]


def on_disposable_system(command: list[str], scratch: Path, user: str, project: str) -> list[str]:
    return ["sh", str(SYSTEM_SCRIPT), str(scratch), user, project, *command]
