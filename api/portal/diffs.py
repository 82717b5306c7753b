"""Marks the words that differ between two texts."""

import re
from difflib import SequenceMatcher

from markupsafe import Markup

from fixbase.api.portal.prose import visible

_TOKEN = re.compile(r"[\w-]+|\s+|.", re.DOTALL)
_MAX_READ = 50_000
_MAX_COMPARED = 1000  # tokens; comparing takes quadratic time
_MAX_SHOWN = 4000
_AROUND = 80
_LEAST_ALIKE = 0.5  # below this, the few words in common are chance, and marking around them reads as confetti

Piece = tuple[str, str]  # a tag, which is empty for what stayed, and its text


def marked(before: str, after: str) -> Markup:
    """From "run a" to "run b" it gives `run <del>a</del><ins>b</ins>`. Long stretches that stayed are cut."""
    pieces = [(tag, text) for tag, text in _pieces(visible(before), visible(after)) if text]
    shown = (
        Markup("<{0}>{1}</{0}>").format(tag, _cut(text, _MAX_SHOWN // 2)) if tag else _cut(text, _AROUND)
        for tag, text in pieces
    )
    return Markup().join(shown)


def _pieces(before: str, after: str) -> list[Piece]:
    old, new = _TOKEN.findall(before[:_MAX_READ]), _TOKEN.findall(after[:_MAX_READ])
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    middle = _compared(old[start : len(old) - end], new[start : len(new) - end])
    unread = " …" * (max(len(before), len(after)) > _MAX_READ)
    return [("", "".join(old[:start])), *middle, ("", "".join(old[len(old) - end :]) + unread)]


def _compared(old: list[str], new: list[str]) -> list[Piece]:
    whole = [("del", "".join(old)), ("ins", "".join(new))]
    if max(len(old), len(new)) > _MAX_COMPARED:
        return whole
    pieces: list[Piece] = []
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(str.isspace, old, new).get_opcodes():
        gone, come = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        pieces += [("", gone)] if kind == "equal" else [("del", gone), ("ins", come)]
    stayed = sum(len(text) for tag, text in pieces if not tag)
    return pieces if stayed >= _LEAST_ALIKE * min(len(text) for _, text in whole) else whole


def _shared_start(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(old), len(new)))


def _cut(text: str, keep: int) -> str:
    return text if len(text) <= 2 * keep + 20 else f"{text[:keep]} … {text[-keep:]}"
