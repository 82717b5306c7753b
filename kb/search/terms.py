"""Splits text into the terms that are indexed and compared."""

import re
import unicodedata
from itertools import pairwise

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from fixbase.kb.search.masking import PLACEHOLDER, mask

_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_LINK_TARGET = re.compile(r"\]\([^)\s]{1,500}\)")

# Underscores stay inside a term, and so do the marks of c++ and c#.
ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.regex(r"[\p{L}\p{M}\p{N}]+(?:_+[\p{L}\p{N}]+)*(?:\+\+|#)?"))
    .filter(Filter.remove_long(64))
    .filter(Filter.lowercase())
    .filter(Filter.stemmer("english"))
    .build()
)


def spaced(text: str) -> str:
    """Scripts without spaces become overlapping pairs of characters, apart from any identifier among them."""
    if text.isascii():
        return text
    return _UNSPACED.sub(_pairs_of_characters, unicodedata.normalize("NFKC", text))


def terms(text: str) -> list[str]:
    return ANALYZER.analyze(spaced(text))


def error_terms(error: str) -> list[str]:
    return terms(PLACEHOLDER.sub(" ", mask(error)))


def pairs(words: list[str]) -> list[str]:
    return [f"{first}+{second}" for first, second in pairwise(words)]


def without_links(markdown: str) -> str:
    return _LINK_TARGET.sub("]", markdown)


def _pairs_of_characters(run: re.Match[str]) -> str:
    return f" {' '.join(map(''.join, pairwise(run[0]))) or run[0]} "
