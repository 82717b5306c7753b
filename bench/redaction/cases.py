"""Fills the templates in secrets.txt and lookalikes.txt with made-up values, so that no file holds a token.

Between the marks stand parts joined by `|`. A letter and a number give random text, as in `h32` for 32 hex digits
(see _ALPHABETS; `b32` is 32 bytes in base64). The names in `_made_up` give passwords. Other parts stand for themselves.
"""

import base64
import re
import string
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "u": string.ascii_letters + string.digits + "-_",
    "l": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + string.digits,
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "n": string.digits,
}
_WORDS = ("walrus", "copper", "meadow", "lantern", "juniper", "falcon", "pebble", "harbour", "quartz", "saffron")
_SLOT = re.compile("([«‹])(.*?)[»›]")


class Case(NamedTuple):
    kind: str
    text: str
    secrets: list[str]
    is_aside: bool  # a third of the templates, whose misses are not to be read while rules are being written

    def is_right(self, redacted: str) -> bool:
        """No five characters in a row of any secret are left, or a look-alike is unchanged."""
        if not self.secrets:
            return redacted == self.text
        pieces = [secret[at : at + 5] for secret in self.secrets for at in range(len(secret) - 4)]
        return not any(piece in redacted for piece in pieces if self.text.count(piece) <= pieces.count(piece))


def cases(name: str, fillings: int = 3) -> Iterator[Case]:
    kind = ""
    for template in Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()[1:]:
        if template.startswith("## "):
            kind = template[3:]
            continue
        for number in range(fillings):
            random, text, secrets = Random(f"{number}{template}"), "", []
            before, *rest = _SLOT.split(template.replace("⏎", "\n"))
            for mark, parts, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
                value = "".join(_made_up(part, random) for part in parts.split("|"))
                text += value + after
                secrets += [value] * (mark == "«")
            yield Case(kind, before + text, secrets, zlib.crc32(template.encode()) % 3 == 0)


def _made_up(part: str, random: Random) -> str:
    if sized := re.fullmatch(r"([aulUhHnb])(\d+)", part):
        if sized[1] == "b":
            return base64.b64encode(random.randbytes(int(sized[2]))).decode()
        return "".join(random.choices(_ALPHABETS[sized[1]], k=int(sized[2])))
    one, two, three = random.sample(_WORDS, 3)
    year, noise = random.randrange(10, 2030), _made_up("a11", random)
    safe = random.choice([f"{one}{year}", f"{one.title()}{two.title()}{year}", f"{one}-{two}-{year}", f"{noise}7"])
    symbols = [f"{one.title()}{year}!", f"{noise[:4]}#{noise[4:]}%2", f"{one.title()}_{year}.{two}", f"{one}@{year}"]
    return {
        "word": one + two,
        "phrase": f"{one} {two} {three} {year}",
        "safe": safe,  # needs no quoting in any syntax
        "pw": random.choice([safe, random.choice(symbols)]),
        "punct": random.choice("!#$%&*(+-.=?@[^_{~") + random.choice([f"{noise[:5]}9!{noise[5:]}", *symbols[:2]]),
        "b64pw": base64.b64encode(f"{one}:{safe}".encode()).decode(),
        "uuid": str(uuid.UUID(int=random.getrandbits(128), version=4)),
    }.get(part, part)
