"""The `fixbase` command. It starts `run -- COMMAND` before the command line's parser is even imported."""

import atexit
import gc
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fixbase.api.client.wrapping import Ended


def main() -> None:
    if sys.argv[1:3] == ["run", "--"] and sys.argv[3:]:
        from fixbase.api.client.wrapping import run_through

        run_through(sys.argv[3:], _show_fix)
    gc.set_threshold(20_000)  # the default collects thousands of times while libraries load
    atexit.register(gc.freeze)  # or the interpreter spends a tenth of a search on collecting them as it exits
    from fixbase.api import cli

    cli.main()


def _show_fix(failed: "Ended") -> None:
    from pathlib import Path

    from fixbase.api.cli.asking import answerer_for
    from fixbase.api.client.after_run import AfterRun

    folder = os.environ.get("FIXBASE_KB")
    AfterRun(lambda: answerer_for(os.environ.get("FIXBASE_SERVER"), Path(folder) if folder else None))(failed)
