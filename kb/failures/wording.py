"""Tells a program's message from a person's sentence by wording alone. `bench/train_wording.py` fits the weights."""

import re
import zlib
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WEIGHTS_FILE = Path(__file__).with_name("wording.npz")
SLOTS = 1 << 15

_TOKEN = re.compile(r"[A-Za-z]+|\d+|\S")
_MOST_TOKENS = 30


def slots_of(line: str) -> list[int]:
    """Hashed words, pairs of words and pairs of their forms, the start and the end included."""
    tokens = _TOKEN.findall(line[:300])[:_MOST_TOKENS]
    words = ["^", *("0" if token.isdigit() else token.lower() for token in tokens), "$"]
    forms = ["^", *map(_form, tokens), "$"]
    features = {*words, *map(" ".join, pairwise(words)), *map("~".join, pairwise(forms))}
    return [zlib.crc32(feature.encode(errors="replace")) % SLOTS for feature in features]


def _form(token: str) -> str:
    if not token.isalpha():
        return "0" if token.isdigit() else token
    return "a" if token.islower() else "A" if token.isupper() else "Aa" if token.istitle() else "aA"


def printed_odds(line: str) -> float:
    """The log odds that a program printed an English line: above 0 for `no healthy upstream`."""
    slots = slots_of(line)
    return float(_weights()[slots].sum(dtype=np.float32) / len(slots) ** 0.5)


@cache
def _weights() -> NDArray[np.float16]:
    with np.load(WEIGHTS_FILE, allow_pickle=False) as arrays:
        return np.asarray(arrays["weights"])
