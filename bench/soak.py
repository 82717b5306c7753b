"""Many clients search one loopback server while another process ingests. Counts failures and watches memory."""

import argparse
import gzip
import json
import random
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from bench.running import FIXBASE, fixbase_server, megabytes

_REFUSALS = (429, 503)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--kb", type=Path, required=True, help="it grows by what is ingested")
    parser.add_argument("--queries", type=Path, required=True, help=".jsonl.gz with a `text` on each line")
    parser.add_argument("--ingest", nargs="+", required=True)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--minutes", type=int, default=10)
    arguments = parser.parse_args()
    with gzip.open(arguments.queries, "rt", encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    ingest = [*FIXBASE, "ingest", *arguments.ingest, "--kb", str(arguments.kb)]
    with (
        fixbase_server(arguments.kb) as server,
        subprocess.Popen(ingest, stderr=subprocess.DEVNULL) as ingesting,
        ThreadPoolExecutor(arguments.clients) as pool,
    ):
        end = time.monotonic() + 60 * arguments.minutes
        clients = [pool.submit(_client, server.url, texts, seed, end) for seed in range(arguments.clients)]
        for minute in range(1, arguments.minutes + 1):
            time.sleep(60)
            state = "running" if ingesting.poll() is None else f"ended with status {ingesting.returncode}"
            whole, own = (megabytes(server.process.pid, with_files=each) for each in (True, False))
            records = httpx.get(f"{server.url}/v1/stats", timeout=60, trust_env=False).json()
            print(
                f"minute {minute}: server {whole:.0f} MB, {own:.0f} MB without mapped files; "
                f"{records['records']:,} records, {records['embedded']:,} embedded; ingest {state}",
                flush=True,
            )
        outcomes: Counter[str] = sum((client.result() for client in clients), Counter())
        ingesting.terminate()
    print(dict(outcomes))
    raise SystemExit(bool(outcomes.keys() - {"answered", "refused"}))


def _client(url: str, texts: list[str], seed: int, end: float) -> Counter[str]:
    chance = random.Random(seed)
    outcomes: Counter[str] = Counter()
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        while time.monotonic() < end:
            try:
                reply = client.post("/v1/search", json={"query": chance.choice(texts)})
            except httpx.HTTPError as error:
                outcomes[type(error).__name__] += 1
                time.sleep(1)
                continue
            if reply.status_code in _REFUSALS and "retry-after" in reply.headers:
                outcomes["refused"] += 1
                time.sleep(min(5, int(reply.headers["retry-after"])))
            else:
                outcomes["answered" if reply.status_code == 200 else f"HTTP {reply.status_code}"] += 1
    return outcomes


if __name__ == "__main__":
    main()
