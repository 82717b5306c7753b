"""moto, which stands in for AWS. Entries call `use_aws` from shell/aws.sh to get an empty account."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fixbase.ingest.packs.verifier.entry import EntryError

NEEDS = ["moto_server", "curl"]
PORT = 4566
START_SECONDS = 120


def _wait_until_listening(log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", PORT)) == 0:
                return
        time.sleep(0.2)
    raise EntryError(f"moto did not start; its log ends:\n{log.read_text()[-2000:]}")


@contextmanager
def start(folder: Path) -> Iterator[dict[str, str]]:
    command = ["moto_server", "--host", "127.0.0.1", "--port", str(PORT)]
    log = folder / "log"
    with log.open("wb") as sink, subprocess.Popen(command, cwd=folder, stdout=sink, stderr=sink) as process:
        try:
            _wait_until_listening(log)
            yield {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{PORT}", "AWS_EC2_METADATA_DISABLED": "true"}
        finally:
            process.kill()
