"""Takes tokens, passwords and keys out of text, and leaves placeholders and ordinary code alone.

A secret is known by its shape, its name or its place. Plain substring searches find the few places worth a look, and
each pattern reads a bounded stretch there. It needs nothing but the standard library.
"""

import re
from collections.abc import Callable
from itertools import chain

from fixbase.kb.text.redaction.assignments import named_values, named_values_at
from fixbase.kb.text.redaction.names import words
from fixbase.kb.text.redaction.positions import (
    after_flags,
    in_cookies,
    in_known_places,
    in_known_places_at,
    rules_by_trigger,
)
from fixbase.kb.text.redaction.rules import TriggerPlaces, compiled, fold, without_spans
from fixbase.kb.text.redaction.shapes import private_keys, vendor_tokens
from fixbase.kb.text.redaction.structures import kubernetes_secrets

_WITHOUT_TRIGGERS = (vendor_tokens, private_keys, kubernetes_secrets, after_flags, in_cookies)
_FINDERS = (*_WITHOUT_TRIGGERS, named_values, in_known_places)
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]{0,40}+[ -/]{0,4}+[@-~]|\x1b\][^\x07\x1b\n]{0,2000}+(?:\x07|\x1b\\)")
_OLD_TRIGGERS = r"(?i)pass|pwd|secret|token|key|auth|credential|sig|sess|bearer|cookie|identified|sk-|@|://|\ -[-pau]"


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`. Lines are neither added nor removed."""
    if "\x1b" not in text:
        return without_spans(text, _FINDERS)
    # A colour code may also be all that parts a token from the word before it.
    return redact_through(without_spans(text, [vendor_tokens]), _ESCAPE_SEQUENCE)


def triggers() -> list[str]:
    """The lower-case words and marks beside which a name or a place may give a secret away."""
    return sorted({*words("triggers"), *rules_by_trigger()})


def may_hold_secret(text: str, find_triggers: Callable[[str], TriggerPlaces]) -> bool:
    """False only if `redact` would change nothing. For callers that can find all the `triggers` in one quick pass."""
    if "\x1b" in text:
        return redact(text) != text
    folded = fold(text)
    found = find_triggers(folded)
    others = (find(text, folded) for find in _WITHOUT_TRIGGERS)
    return any(chain(named_values_at(text, found), in_known_places_at(text, found), *others))


def redact_through(text: str, markup: re.Pattern[str], shown: str = "") -> str:
    """Colours or markup can split a secret, or part it from its name. So a line with a secret loses them.

    `shown` is what a reader sees in the place of each match of `markup`.
    """
    plain = markup.sub(shown, text)
    if (redacted := without_spans(plain, _FINDERS)) == plain:
        return text
    versions = zip(text.split("\n"), plain.split("\n"), redacted.split("\n"))  # noqa: B905
    return "\n".join([line if before == after else after for line, before, after in versions])


def redact_for_keys(text: str) -> str:
    """For text from which a stored key is made. It also takes out the harmless values that the first release did."""
    text = redact(text)
    if not compiled(_OLD_TRIGGERS).search(text):
        return text
    from fixbase.kb.text.redaction import released

    return without_spans(text, released.FINDERS)
