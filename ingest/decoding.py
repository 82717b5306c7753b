"""Bytes to text. chardet names the encoding, unless the user has."""

from functools import cache

from fixbase.ingest.charsets import checked as checked

# Terminals print these control characters, so they are no sign of a binary file.
_TERMINAL_CONTROLS = bytes.maketrans(b"\a\b\x1a\x1b", b"    ")


@cache
def _candidates() -> list[str]:
    """The web's encodings and the Windows console's. Rarer ones would win on a few words: cp863 for "doesn’t"."""
    from chardet import EncodingEra
    from chardet.registry import get_candidates

    # cp932 is the Shift-JIS that people have. The 2004 one reads a backslash as ¥.
    web = [each.name for each in get_candidates(EncodingEra.MODERN_WEB) if each.name != "shift_jis_2004"]
    return [*web, "cp850", "cp866", "iso8859-2", "iso8859-1"]


def detect(data: bytes, candidates: list[str] | None = None) -> str:
    import chardet

    among = candidates or _candidates()
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=among,
        no_match_encoding=among[-1],
        prefer_superset=False,
        compat_names=False,
    )["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


def decode(data: bytes, encoding: str | None = None) -> str:
    return data.decode(checked(encoding) if encoding else detect(data), "replace").lstrip("\ufeff")


def is_binary(start: bytes) -> bool:
    import chardet

    return chardet.detect(start.translate(_TERMINAL_CONTROLS))["encoding"] is None
