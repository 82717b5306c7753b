"""One MySQL server on port 3306, whose root user has no password. `new_mysql_database` clears it for an entry."""

import getpass
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NEEDS = ["mysqld", "mysql"]


@contextmanager
def start(folder: Path) -> Iterator[dict[str, str]]:
    server = ["mysqld", "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/data"]
    subprocess.run([*server, "--initialize-insecure"], check=True, capture_output=True)
    server += [f"--socket={folder}/mysql.sock", "--bind-address=127.0.0.1", "--mysqlx=OFF", "--sync-binlog=0"]
    with subprocess.Popen(server, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield {"MYSQL_UNIX_PORT": f"{folder}/mysql.sock"}
        finally:
            process.kill()
