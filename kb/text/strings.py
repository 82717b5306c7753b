"""Text as it can be stored, named and digested."""

import hashlib
import re

from fixbase.kb.exceptions import InputError

UNSPACED_SCRIPTS = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"  # kana, Han and Hangul, as a class's ranges
LINK_TARGET = re.compile(r"\]\([^()\s]*+\)")  # stored copy keys rest on it

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
_NAME = re.compile(r"\w[\w.@+/:-]{0,99}")


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and UTF-8 cannot hold a lone surrogate."""
    return text.replace("\0", "\ufffd") if text.isascii() else _UNSTORABLE.sub("\ufffd", text)


def ascii_letters_of(text: str) -> str:
    """The letters and digits of ASCII text, in lower case."""
    return text.encode().translate(None, _NOT_ALPHANUMERIC).decode().lower()


def checked_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{storable(name[:100])!r} cannot name a {what}. "
            "Use up to 100 letters, digits and . _ - @ + / : characters."
        )
    return name


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]


def fence_for(code: str, shortest: int = 3) -> str:
    """The backticks that enclose it in Markdown: more than in any run of its own."""
    if "`" not in code:
        return "`" * shortest
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", code))])
