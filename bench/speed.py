"""Times fixbase beside the stock sentence-transformers and FAISS recipe, in one run. Use a quiet machine."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx

from bench.running import FIXBASE, Server, fixbase_server, free_port, megabytes, server, timed

_ERROR = "TypeError: unsupported operand type(s) for +: 'int' and 'str'"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    parser.add_argument("--kb", type=Path, required=True, help="filled from --corpus if it does not exist, else reused")
    parser.add_argument("--corpus", nargs="+", default=[])
    parser.add_argument("--judge", required=True, help="the scoring program")
    parser.add_argument("--peer", help="the program that serves the stock recipe; without it, only fixbase is timed")
    parser.add_argument("--peer-threads", default="1000", help="how many threads the peer indexes")
    parser.add_argument("--log", type=Path, help="a long log, to time alone and with short searches beside it")
    arguments = parser.parse_args()
    if not arguments.kb.exists():
        time_ingest(arguments.kb, arguments.corpus)
    time_cold_starts(arguments.kb)
    with fixbase_server(arguments.kb) as ours:
        print(f"fixbase: ready in {ours.startup_seconds:.1f} s", flush=True)
        with ExitStack() as stack:
            servers = {"fixbase": ours}
            if arguments.peer:
                port = free_port()
                command = [sys.executable, arguments.peer, "stock", str(port), "--first", arguments.peer_threads]
                stock = servers["stock"] = stack.enter_context(server(command, port, "/openapi.json"))
                assert stock.process.stdout
                print(f"stock: {stock.process.stdout.readline().strip()}")
            time_searches(arguments.judge, servers)
        if arguments.log:
            time_long_log(ours, arguments.log.read_bytes())


def time_ingest(kb: Path, corpus: list[str]) -> None:
    with tempfile.TemporaryDirectory(dir=kb.parent) as scratch:
        for goal, arguments in {
            "searchable by words": ["--no-embed", "--kb", scratch],
            "embedded": ["--kb", kb],
        }.items():
            run = timed([*FIXBASE, "ingest", *corpus, *map(str, arguments)])
            stats = subprocess.check_output([*FIXBASE, "stats", "--json", "--kb", str(arguments[-1])])
            records = json.loads(stats)["records"]
            rate = f"{records / run.seconds:.0f} threads/s"
            print(f"fixbase: {records:,} records {goal} at {rate}, peak {run.peak_megabytes:.0f} MB", flush=True)


def time_cold_starts(kb: Path) -> None:
    commands = {
        "fixbase search": [*FIXBASE, "search", _ERROR, "--kb", str(kb)],
        "fixbase --help": [*FIXBASE, "--help"],
        "import sentence_transformers": [sys.executable, "-c", "import sentence_transformers"],
    }
    for name, command in commands.items():
        seconds = statistics.median(timed(command, allowed=(0, 1)).seconds for _ in range(3))
        print(f"{name}: {seconds:.2f} s", flush=True)


def time_searches(judge: str, servers: dict[str, Server]) -> None:
    figures = subprocess.check_output([judge, "speed", *(each.url for each in servers.values())], text=True)
    for name, each in servers.items():
        figures = figures.replace(each.url, name) + f"{name} memory: {megabytes(each.process.pid):.0f} MB\n"
    print(figures, end="")


def time_long_log(ours: Server, log: bytes) -> None:
    with httpx.Client(base_url=ours.url, timeout=120, trust_env=False) as client, ThreadPoolExecutor(1) as pool:

        def seconds_for(paste: bytes) -> float:
            start = time.perf_counter()
            client.post("/v1/search", content=paste).raise_for_status()
            return time.perf_counter() - start

        print(f"a log of {len(log) / 1e6:.0f} MB: {seconds_for(log):.2f} s")
        again, short = pool.submit(seconds_for, log), []
        while not again.done():
            short.append(seconds_for(_ERROR.encode()))
        print(f"short searches beside it: p50 {1e3 * statistics.median(short):.0f} ms, worst {1e3 * max(short):.0f} ms")


if __name__ == "__main__":
    main()
