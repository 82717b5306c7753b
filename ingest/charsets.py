"""The names of encodings. It needs only the standard library, as fixbase.pyz carries it."""

import codecs
from contextlib import suppress

from fixbase.kb.exceptions import InputError

# Python has these among its codecs, but they are no character sets, and some take quadratic time.
_NO_CHARSETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")


def checked(encoding: str) -> str:
    """Python's name for an encoding that a user named."""
    with suppress(LookupError, ValueError):
        "a".encode(encoding)  # refuses codecs such as base64
        if (codec := codecs.lookup(encoding).name) not in _NO_CHARSETS:
            return codec
    raise InputError(f"There is no encoding named {encoding[:40]!r}. Give one such as utf-8, cp1252 or shift_jis.")
