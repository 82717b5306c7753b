"""One PostgreSQL server that trusts local clients. `new_postgres_database` clears it for an entry."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NEEDS = ["postgres", "initdb", "psql"]


@contextmanager
def start(folder: Path) -> Iterator[dict[str, str]]:
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    if user:
        shutil.chown(folder, user)
    create = ["initdb", "--no-sync", "-D", "data", "-U", "postgres", "-E", "UTF8", "--locale=C"]
    subprocess.run(create, cwd=folder, user=user, check=True, capture_output=True)
    server = ["postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-k", str(folder)]
    with subprocess.Popen(server, cwd=folder, user=user, stderr=subprocess.DEVNULL) as process:
        try:
            yield {"PGHOST": str(folder), "PGUSER": "postgres"}
        finally:
            process.send_signal(signal.SIGQUIT)
