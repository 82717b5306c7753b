"""What a name says of its value."""

import re
from enum import IntEnum
from functools import cache, lru_cache

from fixbase.kb.text.redaction.rules import compiled, table

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")


class Holds(IntEnum):
    NOTHING = 0
    PERHAPS_A_KEY = 1  # only a long random value counts
    A_TOKEN = 2  # generated, so a value that reads as a name does not count
    PERHAPS_A_PASSWORD = 3  # only a strong value counts
    A_PASSWORD = 4  # chosen by a person, so any value counts


@cache
def words(kind: str) -> frozenset[str]:
    return frozenset(table("rules")["names"][kind].split())


@lru_cache(maxsize=4096)
def holds(name: str) -> Holds:
    """By its last telling word and those around it.

    `DB_PASSWORD_PROD` holds a password; `PASSWORD_MIN_LENGTH` and `--no-password` hold nothing.
    """
    parts = [part.lower() for part in _WORD.findall(name)]
    for place in reversed(range(len(parts))):
        before, after = parts[:place], parts[place + 1 :]
        if not (held := _by_word(parts[place], before[-1] if before else "", name.isupper())):
            continue
        is_public = compiled(table("rules")["names"]["public"]).search(" ".join(parts[: place + 1]))
        if is_public or words("about").intersection(after):
            return Holds.NOTHING
        if words("variants").issuperset(after) or after[0] == "for":
            return held
        return Holds.PERHAPS_A_PASSWORD if held >= Holds.PERHAPS_A_PASSWORD else Holds(held - 1)
    return Holds.NOTHING


def _by_word(word: str, previous: str, is_upper: bool) -> Holds:
    """A word may be run together with the one before it, as in `PGPASSWORD` and `apikey`."""
    if word in words("unrelated"):
        return Holds.NOTHING
    if word.endswith(tuple(words("password"))):
        return Holds.A_PASSWORD
    if word.endswith(("pass", "pw")):  # also a compiler's pass, or a test's
        owner = word.removesuffix("pass").removesuffix("pw") or previous
        if is_upper or owner.endswith(tuple(words("accounts"))) or word == "pw":
            return Holds.NOTHING if owner in words("not_accounts") else Holds.A_PASSWORD
        return Holds.PERHAPS_A_PASSWORD if not owner else Holds.NOTHING
    if word.endswith(("secret", "token", "tokens", "credential", "credentials", "creds")):
        return Holds.A_TOKEN
    if word.endswith(("key", "keys")):
        owner = word.rpartition("key")[0] or previous
        if owner.endswith(tuple(words("secret_keys"))):
            return Holds.A_TOKEN
        return Holds.NOTHING if owner in words("public_keys") else Holds.PERHAPS_A_KEY
    is_session = word.endswith(("sessionid", "sessid")) or (previous, word) == ("session", "id")
    return Holds.PERHAPS_A_KEY if is_session or word.endswith("auth") or word in words("weak") else Holds.NOTHING
