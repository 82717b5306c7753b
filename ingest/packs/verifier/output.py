"""Captured output, as a terminal on nobody's machine in particular would have shown it."""

import functools
import os
import re
import socket
import sys
from pathlib import Path

from fixbase.ingest.packs.verifier.isolation import HOST_NAME

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f]")


@functools.cache
def _install_prefixes() -> re.Pattern[str]:
    folders = [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
    prefixes = {sys.prefix, sys.base_prefix}
    for folder in folders + [folder.resolve() for folder in folders]:
        prefixes.add(str(folder.parent if folder.name in ("bin", "sbin") else folder))
    private = sorted(prefixes - {"/", "/usr", "/usr/local"}, key=len, reverse=True)
    return re.compile(
        rf"(?:(?<![\w.-])|(?<=-[IL])|(?<=\.\.))(?:{'|'.join(map(re.escape, ['/usr/local', *private]))})(?![\w-])"
    )


def neutral(output: str, scratch: Path) -> str:
    text = ESCAPES.sub("", output).replace(f"{scratch}/", "/").replace(str(scratch), "/")
    text = _install_prefixes().sub("/usr/local", text)
    text = re.sub(rf"(?<![\w:/.-]){re.escape(socket.gethostname())}(?![\w/-])", HOST_NAME, text)
    # A progress line that was drawn over is gone from the screen.
    lines = (line.rstrip().rpartition("\r")[2] for line in text.split("\n"))
    return CONTROLS.sub("", "\n".join(lines)).strip("\n")
