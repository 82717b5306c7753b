"""Lists the distinct causes that others found behind one message, a line each."""

import re
from collections.abc import Sequence

from fixbase.kb.results import Cause, Result
from fixbase.kb.search.weights import TermWeights
from fixbase.kb.text.terms import terms, without_links

_MAX_CAUSES = 4
_LINE = 200
_READ = 1500
_TELLING = 45  # characters; "The problem lies here." says too little
_COMPARED = 600  # characters of each fix
_ALIKE = 0.5
_FENCE = re.compile(r"^[ >]*(?:```|~~~).*$", re.MULTILINE)
_CODE_OR_MARKUP = re.compile(
    r"(`+)(?P<code>[^`]+)\1|^[#>*+ -]+|^\d{1,2}\\?\. |\\(?=\W)|\*\*|(?<!\\)[\[\]]", re.MULTILINE
)
_SENTENCE_END = re.compile(r"(?<=[.!?。])(?<!e\.g\.)(?<!i\.e\.)\s|\n\n")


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
    """The first sentence that says something, as plain text. Blocks of code count only where the prose says little.

    "Found it. The cache was stale after the move to another host. Clear it." gives the second sentence.
    """
    parts = _FENCE.split(markdown[:_READ])  # prose and code by turns
    parts[::2] = (_CODE_OR_MARKUP.sub(lambda found: found["code"] or "", without_links(part)) for part in parts[::2])
    sentences = (" ".join(sentence.split()) for part in parts[::2] for sentence in _SENTENCE_END.split(part))
    telling = (sentence for sentence in sentences if len(sentence) >= _TELLING and not sentence.endswith(":"))
    text = next(telling, " ".join(" ".join(parts).split()))
    return text if len(text) <= _LINE else text[:_LINE].rsplit(" ", 1)[0] + "…"
