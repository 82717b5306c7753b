"""Runs schemathesis against a loopback server that holds the starter pack, with an admin's key."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.running import FIXBASE, fixbase_server

_CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# A real id takes these operations past their 404.
_CONFIG = """
suppress-health-check = ["filter_too_much"]

[[operations]]
include-operation-id = ["edit_record", "list_related"]
parameters = { "path.id" = "starter:git/unrelated-histories" }
"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.api_schema", description=__doc__)
    parser.add_argument("--examples", default="50", help="for each operation")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kb = Path(scratch) / "kb"
        (Path(scratch) / "schemathesis.toml").write_text(_CONFIG)
        subprocess.run([*FIXBASE, "ingest", "--starter", "--kb", str(kb)], check=True)
        create = [*FIXBASE, "key", "create", "fuzzer", "--role", "admin", "--kb", str(kb)]
        key = subprocess.check_output(create, text=True).strip()
        with fixbase_server(kb) as server:
            command = [str(Path(sys.executable).with_name("schemathesis")), "run", f"{server.url}/openapi.json"]
            options = ["--checks", _CHECKS, "--max-examples", arguments.examples, "--seed", "0"]
            # Revoking its own key would leave it nothing to try.
            options += ["--header", f"Authorization: Bearer {key}", "--exclude-operation-id", "revoke_key"]
            sys.exit(subprocess.run([*command, *options], cwd=scratch).returncode)


if __name__ == "__main__":
    main()
