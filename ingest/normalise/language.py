"""Tells the language of prose. py3langid decides, except where a script or English grammar makes that needless."""

import re
from functools import cache
from typing import Any

_SAMPLE = 600
_SURE = 0.5
# With all its 140 languages, py3langid takes short posts for dialects.
_LANGUAGES = """ar be bg bn cs da de el en es et fa fi fr he hi hr hu id it ja ko lt lv nl no pl pt ro ru sk sl sr sv
ta th tr uk ur vi zh"""
_ENGLISH_GRAMMAR = """the are it and that this with have not but how what when why you for can does from there if get
should would here use your which its"""
_ENGLISH = frozenset(_ENGLISH_GRAMMAR.split())
_ACCENTED = re.compile("[\u00c0-\u024f]")
# A script's main language, and how many Latin letters one of its characters is worth.
_SCRIPTS = {
    "zh": (re.compile("[\u3040-\u30ff\u3400-\u9fff]"), 3),
    "ko": (re.compile("[\uac00-\ud7af]"), 2),
    "ru": (re.compile("[\u0400-\u04ff]"), 1),
    "he": (re.compile("[\u05d0-\u05ea]"), 1),
    "ar": (re.compile("[\u0620-\u06d3]"), 1),
    "el": (re.compile("[\u0386-\u03ce]"), 1),
    "hi": (re.compile("[\u0900-\u097f]"), 1),
    "th": (re.compile("[\u0e00-\u0e7f]"), 1),
}
OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u3040-\ud7af]")
_KANA = re.compile("[\u3041-\u30fa]")
_NOT_PROSE = re.compile(r"`[^`\n]{1,200}`|https?://\S+")
_WORD = re.compile(r"[^\W\d_]+")


def language_of(prose: str, declared: str | None = None) -> str:
    """The language of a whole post. The text outranks `declared`, since pages declare the language of their menus."""
    declared = re.split("[-_]", (declared or "").strip().lower())[0] or None
    if declared == "en" and (prose.isascii() or not (_ACCENTED.search(prose) or OTHER_SCRIPT.search(prose))):
        return declared
    found = detect(prose)
    if found in ("ru", "ar", "hi"):  # several languages share these scripts
        words = [word for word in _WORD.findall(prose[:_SAMPLE]) if not word.isascii()]
        return _classify(" ".join(words)) or (declared if declared not in (None, "en") else None) or found
    return found or declared or "en"


def detect(prose: str) -> str | None:
    """The language of a line or more, or None where it does not tell. All Cyrillic counts as "ru"."""
    sample = _NOT_PROSE.sub(" ", prose[:_SAMPLE])
    words = _WORD.findall(sample.lower())
    english = [word for word in words if word in _ENGLISH]
    if not sample.isascii() and OTHER_SCRIPT.search(sample):
        weight, language = max(
            (len(script.findall(sample)) * worth, name) for name, (script, worth) in _SCRIPTS.items()
        )
        # Posts in any script are full of English names and messages, so only English grammar counts against it.
        if weight > 10 * len(english) and weight > len(words) // 2:
            return "ja" if language == "zh" and _KANA.search(sample) else language
    accents = len(_ACCENTED.findall(sample))
    if english and 12 * len(english) >= len(words) and 4 * accents <= len(english):  # English has the odd "André"
        return "en"
    return _classify(sample) if len(words) > (2 if accents else 5) else None


def _classify(text: str) -> str | None:
    language, probability = language_model().classify(text)
    return str(language) if probability >= _SURE else None


@cache
def language_model() -> Any:
    """Loading it takes half a second and 100 MB, so plain English is told without it."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(_LANGUAGES.split())
    return identifier


def weight_of(prose: str) -> int:
    """A length that is about the same for a text and its translation."""
    return len(prose) + sum(
        len(script.findall(prose)) * (worth - 1) for script, worth in _SCRIPTS.values() if worth > 1
    )
