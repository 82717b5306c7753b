"""Starts and measures the processes that the benchmarks compare."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

FIXBASE = [str(Path(sys.executable).with_name("fixbase"))]


@dataclass(frozen=True)
class Server:
    url: str
    process: "subprocess.Popen[str]"
    startup_seconds: float


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def server(command: Sequence[str], port: int, ready_path: str) -> Iterator[Server]:
    start, url = time.perf_counter(), f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            while not _answers(url + ready_path):
                if process.poll() is not None:
                    sys.exit(f"{' '.join(command)} ended with status {process.returncode}")
                time.sleep(0.1)
            yield Server(url, process, time.perf_counter() - start)
        finally:
            process.terminate()


@contextmanager
def fixbase_server(kb: Path) -> Iterator[Server]:
    port = free_port()
    with server([*FIXBASE, "serve", "--kb", str(kb), "--port", str(port)], port, "/readyz") as started:
        yield started


def megabytes(pid: int, *, with_files: bool = True) -> float:
    """Resident memory of a process and its children. Mapped files count once for each that has read them."""
    total = 0
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            memory = process.memory_info()
            total += memory.rss if with_files else memory.rss - memory.shared
    return total / 1e6


def timed(command: Sequence[str], *, allowed: Sequence[int] = (0,)) -> Run:
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if time.perf_counter() - start > 5:  # short commands are timed more finely instead
                peak = max(peak, megabytes(process.pid))
                time.sleep(0.25)
            time.sleep(0.002)
    if process.returncode not in allowed:
        sys.exit(f"{' '.join(command)} ended with status {process.returncode}")
    return Run(time.perf_counter() - start, peak)


def _answers(url: str) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", httpx.URL(url).port or 80)):
        return httpx.get(url, trust_env=False, verify=False, timeout=120).status_code == 200
    return False
