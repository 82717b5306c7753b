"""How much a term tells. A small knowledge base cannot show that, so public threads lend a prior."""

import math
import zlib
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from fixbase.kb.text.terms import is_symbol

BACKGROUND_FILE = Path(__file__).with_name("learned") / "background.npz"

_PRIOR_RECORDS = 3000
_RAREST_SHARE = 1e-4  # so that a weight means the same at every size
_SYMBOL_WEIGHT = 0.6
_MAX_CACHED = 200_000


class TermWeights(dict[str, float]):
    """Inverse document frequency by term, from near 0 to 1, looked up on first use."""

    def __init__(self, records: int, frequency: Callable[[str], int]) -> None:
        self.records, self.frequency = records, frequency

    def __missing__(self, term: str) -> float:
        if not term or is_symbol(term):
            return _SYMBOL_WEIGHT
        share = (self.frequency(term) + _PRIOR_RECORDS * background_share(term)) / (self.records + _PRIOR_RECORDS)
        if len(self) > _MAX_CACHED:
            self.clear()
        weight = self[term] = max(0.02, math.log(max(share, _RAREST_SHARE)) / math.log(_RAREST_SHARE))
        return weight

    def mass(self, terms: Iterable[str]) -> float:
        return sum(map(self.__getitem__, terms))

    def share(self, terms: set[str], found: set[str]) -> float:
        """How much of the weight of `terms` is in `found`."""
        return share_of(self.mass(terms & found), self.mass(terms))


def share_of(part: float, whole: float) -> float:
    return part / (whole + 0.05)


@lru_cache(10_000)
def background_share(term: str) -> float:
    """The share of public threads that hold the term."""
    return _background().get(term_hash(term), 0.0)


def term_hash(term: str) -> int:
    return zlib.crc32(term.encode())


@cache
def _background() -> dict[int, float]:
    with np.load(BACKGROUND_FILE) as arrays:
        return dict(zip(arrays["hashes"].tolist(), (arrays["counts"] / arrays["threads"]).tolist(), strict=True))
