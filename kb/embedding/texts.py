"""The text that stands for a record, or a query, in the vector index. Tokens are the cost, so it is short."""

import re

from fixbase.kb.records import Record
from fixbase.kb.text.masking import PLACEHOLDER, mask
from fixbase.kb.text.terms import without_links

TEXT_VERSION = 1  # raise it when `record_texts` changes, and stored vectors are made again
TOKEN_LIMIT = 72
QUERY_TOKEN_LIMIT = 48
MAX_TEXTS_PER_RECORD = 4

_MAX_CHARACTERS = 500
_MAX_ERROR_CHARACTERS = 160
_MARKUP = re.compile(r"https?://\S+|[#*`>|\[\]]+")


def record_texts(record: Record) -> list[str]:
    """The original, then each translation."""
    error = query_text(record.errors[0])[:_MAX_ERROR_CHARACTERS] if record.errors else ""
    fix = prose(record.solutions[0].text) if record.solutions else ""  # reached only if the problem is short
    texts = [_joined(record.title, error, prose(record.problem), fix)]
    texts += [_joined(translation.title, prose(translation.problem)) for translation in record.translations]
    return texts[:MAX_TEXTS_PER_RECORD]


def query_text(text: str) -> str:
    return " ".join(PLACEHOLDER.sub("", mask(text[: 4 * _MAX_CHARACTERS])).split())[:_MAX_CHARACTERS]


def prose(markdown: str) -> str:
    """The start of the text outside code blocks."""
    outside_code = " ".join(markdown[:20_000].split("```")[::2])[: 2 * _MAX_CHARACTERS]
    return " ".join(_MARKUP.sub("", without_links(outside_code)).split())


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))[:_MAX_CHARACTERS]
