"""Linux namespaces, where the verifier may make them: no network but loopback, and no process left behind."""

import ctypes
import functools
import os
import shutil
import subprocess
from pathlib import Path

CLONE_NEWNET = 0x40000000
HOST_NAME = "laptop"
UNSHARE = ["unshare", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
SYSTEM_SCRIPT = Path(__file__).with_name("system.sh")


@functools.cache
def available() -> bool:
    if os.geteuid() != 0 or not all(map(shutil.which, ["unshare", "ip"])):
        return False
    return subprocess.run([*UNSHARE, "--net", "true"], capture_output=True).returncode == 0


def leave_network() -> None:
    """Give this process, and the services it will start, a loopback of their own. Call it before any thread starts."""
    if available() and ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def isolated(command: list[str], *, own_network: bool) -> list[str]:
    if not available():
        return command
    # The shell stays as process 1, so that the command has ordinary signal handling and orphans are reaped.
    enter = f'hostname {HOST_NAME} && {shutil.which("ip")} link set lo up && "$@"; exit'
    return [*UNSHARE, *(["--net"] if own_network else []), "sh", "-c", enter, "sh", *command]


def on_disposable_system(command: list[str], scratch: Path, user: str, project: str) -> list[str]:
    return ["sh", str(SYSTEM_SCRIPT), str(scratch), user, project, *command]
