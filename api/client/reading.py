"""Reads what a command is given: words, a file or stdin."""

import os
import sys
from typing import Union

from fixbase.api.client.printing import say
from fixbase.api.common.pastes import MAX_LOG_BYTES, log_text, read_log
from fixbase.ingest.decoding import decode
from fixbase.kb.exceptions import InputError

File = Union[str, "os.PathLike[str]", None]

_END_OF_INPUT = "Ctrl-Z and Enter" if os.name == "nt" else "Ctrl-D"


def read_paste(words: list[str] | None, file: File, encoding: str | None) -> str:
    if words and file:
        raise InputError("Both TEXT and --file were given. Give one of them.")
    if words and len(words) == 1 and os.path.isfile(words[0]):
        say(f"Taking {words[0]} as the text itself. To read that file, put --file before it.")
    if words and words != ["-"]:
        log, encoding = os.fsencode(" ".join(words)), encoding or sys.getfilesystemencoding()
    elif file and str(file) != "-":
        with open(file, "rb") as opened:
            log = opened.read(MAX_LOG_BYTES + 1)
    else:
        log = _typed("Paste the error")
    text, notice = read_log(log, encoding)
    if notice:
        say(notice)
    if not text.strip():
        raise InputError(
            "The input is empty. Give an error as TEXT, with --file, or on stdin: COMMAND 2>&1 | fixbase search."
        )
    return text


def read_baseline(file: File, encoding: str | None) -> str | None:
    if file is None:
        return None
    with open(file, "rb") as opened:
        try:
            return log_text(opened.read(MAX_LOG_BYTES + 1), encoding)
        except InputError as error:
            raise InputError(f"The baseline cannot be read. {error}") from error


def read_fix(words: list[str] | None) -> str:
    text = " ".join(words) if words and words != ["-"] else decode(_typed("Say what fixed it"))
    if not text.strip():
        raise InputError('The fix is empty, so nothing was added. Give it as in: fixbase add "Run `make clean`."')
    return text


def _typed(prompt: str) -> bytes:
    if sys.stdin and sys.stdin.isatty():
        say(f"{prompt}, then press {_END_OF_INPUT} on a line of its own.")
    return sys.stdin.buffer.read(MAX_LOG_BYTES + 1) if sys.stdin else b""
