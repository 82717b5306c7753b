"""Text as it can be stored, named and digested."""

import hashlib
import re

from fixbase.kb.exceptions import InputError

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NAME = re.compile(r"\w[\w.@+/:-]{0,99}")


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and UTF-8 cannot hold a lone surrogate."""
    return _UNSTORABLE.sub("\ufffd", text)


def checked_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{storable(name[:100])!r} cannot name a {what}. "
            "Use up to 100 letters, digits and . _ - @ + / : characters."
        )
    return name


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]
