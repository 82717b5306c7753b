"""Finds the votes of format 0001 whose error fixbase words in another way today.

Such a vote holds only a digest of the error as the first release cut it from the paste. That release left JSON and
Ansible's results as they were printed, and missed some secrets. So the digest is made again from the paste itself.
"""

import re
from collections.abc import Sequence

from fixbase.kb.failures import narrower_texts
from fixbase.kb.text.cleaning import clean_paste
from fixbase.kb.text.masking import signature_of_redacted
from fixbase.kb.text.redaction.rules import without_spans
from fixbase.kb.text.redaction.shapes import vendor_tokens
from fixbase.kb.text.strings import storable

_MARK = "[REDACTED]"
_LINES = 12
_LINE_READ = 4000
_ERROR_LENGTH = 1000
_START = 20  # characters, by which the error is found in its line


def may_differ(error: str, printed: Sequence[str]) -> bool:
    """A quick test. `printed` is the paste from the error's line on."""
    return bool(printed) and (_MARK in error or _may_be_unfolded(printed[0]))


def released_signatures(error: str, printed: Sequence[str]) -> set[str]:
    from fixbase.kb.text.redaction import released  # late, as it compiles its patterns

    cleaned = clean_paste(storable("\n".join(line[:_LINE_READ] for line in printed)))
    lines = [line.strip() for line in cleaned.split("\n") if line.strip(" \t{}[],")] or [""]
    lines[0] = lines[0][max(0, lines[0].find(error[:_START])) :]
    texts = {"\n".join(lines[: count + 1]) for count in range(_LINES)} if _may_be_unfolded(lines[0]) else set()
    if _MARK in error:
        texts.update(narrower_texts("\n".join(_with_secrets(line, lines) for line in error.split("\n"))))
    # That release knew fewer vendors' tokens.
    rules = (released.FINDERS, (vendor_tokens, *released.FINDERS))
    return {signature_of_redacted(without_spans(text, each)[:_ERROR_LENGTH]) for text in texts for each in rules}


def _may_be_unfolded(line: str) -> bool:
    return '{"' in line or " =>" in line


def _with_secrets(line: str, printed: list[str]) -> str:
    """The line as it was before redaction: `key [REDACTED] is wrong` gives `key a1b2 is wrong`."""
    if _MARK not in line:
        return line
    first, *others = map(re.escape, line.split(_MARK))
    # The groups are atomic, so that each line is read once.
    rest = "".join(f"(?>.+?{part})" if part else ".++" for part in others)
    pattern = re.compile(f"(?>.*?(?={first}))({first}{rest})")
    return next((found[1] for each in printed if (found := pattern.match(each))), line)
