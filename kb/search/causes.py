"""Lists the distinct causes that others found behind one message, a line each."""

import re
from collections.abc import Sequence

from fixbase.kb.results import Cause, Result
from fixbase.kb.search.weights import TermWeights
from fixbase.kb.text.terms import terms, without_links

_MAX_CAUSES = 4
_LINE = 200
_SHORT = 60  # an opening such as "Found it." says too little, so the next sentence is added
_COMPARED = 600  # characters of each fix
_ALIKE = 0.5
_FENCE = re.compile(r"^[ >]*(?:```|~~~).*$", re.MULTILINE)
_CODE_OR_MARKUP = re.compile(r"(`+)(?P<code>[^`]+)\1|^[#>*+ -]+|\\(?=\W)|\*\*|(?<!\\)[\[\]]", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s")


def distinct_causes(results: Sequence[Result], weights: TermWeights) -> list[Cause]:
    """Of two records whose fixes share half of their words, by weight, only the first is listed."""
    causes: list[Cause] = []
    listed: list[set[str]] = []
    for result in results:
        if not result.solutions or result.outdated:
            continue
        words = set(terms(result.solutions[0].text[:_COMPARED]))
        if all(weights.share(words, other) < _ALIKE for other in listed):
            listed.append(words)
            text = first_line(result.cause or result.solutions[0].text)
            causes.append(Cause(record_id=result.id, collection=result.collection, text=text))
    return causes[:_MAX_CAUSES]


def first_line(markdown: str) -> str:
    """The opening sentences as plain text: "Use **this**:", then a block with `a -b`, gives "Use this: a -b"."""
    parts = _FENCE.split(markdown[: 4 * _LINE])  # prose and code by turns
    parts[::2] = (_CODE_OR_MARKUP.sub(lambda found: found["code"] or "", without_links(part)) for part in parts[::2])
    text = " ".join(" ".join(parts).split())
    end = _SENTENCE_END.search(text, _SHORT, _LINE)
    if end or len(text) <= _LINE:
        return text[: end.start()] if end else text
    return text[:_LINE].rsplit(" ", 1)[0] + "…"
