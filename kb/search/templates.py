"""How many public threads share a message. One that many share, such as `connection refused`, has many causes."""

import math
from functools import cache
from pathlib import Path

import numpy as np

from fixbase.kb.search.weights import background_share, term_hash

TEMPLATES_FILE = Path(__file__).with_name("learned") / "templates.npz"


def segment_keys(segment: list[str], names: set[str]) -> tuple[int, int]:
    """Hashes of a segment without its slots and with them: `no modul name`, and `no modul name cv2`."""
    template = [term for term in segment if term not in names and background_share(term)]
    return term_hash(" ".join(template)), term_hash("=" + " ".join(segment))


def commonness(key: int) -> float:
    """The logarithm of the number of threads."""
    return math.log1p(_counts().get(key, 0))


@cache
def _counts() -> dict[int, int]:
    with np.load(TEMPLATES_FILE) as arrays:
        return dict(zip(arrays["hashes"].tolist(), arrays["counts"].tolist(), strict=True))
