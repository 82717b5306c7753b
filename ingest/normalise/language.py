"""Tells the language of prose from its script and its commonest words, in microseconds."""

import re
from collections import Counter

_SAMPLE = 600
_COMMON_WORDS = {
    "en": "the is are was i my it to of and that this with have not but how what when why you for can does be "
    "on from there in an if get am should would following here use your do at no as so",
    "de": "der die das ich und ist nicht ein eine einen mit zu den dem auf für von wie wenn aber habe es sich bei "
    "auch kann wird du mein meine nach oder noch beim im dann was in an so",
    "fr": "le la les je et est pas un une des du de que qui pour dans avec sur ce cette mais il vous mon ne ai en au "
    "comment quand votre tu ça voici",
    "es": "el la los las y es un una de que en por para con no se lo del al pero mi me como cómo cuando tengo "
    "este esta hay qué puedo tu si estoy",
    "pt": "o os as e é um uma de que em por para com não se do da no na mas meu minha como quando tenho este esta "
    "estou ao eu você isso está",
    "it": "il la lo gli le e è un una di che in per con non si del della ma mi mio come quando ho questo questa sono "
    "nel da se al ci devi",
    "nl": "de het een ik en is niet van dat met op voor maar je hoe als heb te mijn wordt deze bij ook in",
    "pl": "nie się jest że na jak mam ale czy dla przy po mi błąd tego jestem oraz który",
    "tr": "bir ve bu için ile ama nasıl hata değil var yok gibi daha ben olarak alıyorum",
    "id": "yang dan saya tidak dengan untuk ini itu dari ada bisa pada tapi bagaimana sudah",
}
_PLAINLY_ENGLISH = frozenset(
    {"I", "the", "and", "this", "that", "with", "have", "my", "but", "when", "it", "not", "for"}
)
_LANGUAGES_OF_WORD: dict[str, list[str]] = {}
for _language, _words in _COMMON_WORDS.items():
    for _word in _words.split():
        _LANGUAGES_OF_WORD.setdefault(_word, []).append(_language)

# A script, and how many Latin letters one of its characters is worth.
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
_SHARES_SCRIPT_WITH = {"uk": "ru", "bg": "ru", "sr": "ru", "be": "ru", "fa": "ar", "ur": "ar", "ja": "zh"}
OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u3040-\ud7af]")
_KANA = re.compile("[\u3041-\u30fa]")
_UKRAINIAN = re.compile("[іїєґ]")
_NOT_PROSE = re.compile(r"`[^`\n]{1,200}`|https?://\S+")
_WORD = re.compile(r"[^\W\d_]+")


def language_of(prose: str, declared: str | None = None) -> str:
    """The text decides where it is clear, since pages declare the language of their menus."""
    declared = re.split("[-_]", (declared or "").strip().lower())[0] or None
    if declared in (None, "en") and prose.isascii() and len(_PLAINLY_ENGLISH.intersection(prose[:300].split())) >= 3:
        return "en"
    found = detect(prose, margin=3 if declared else 1, favourite=declared or "en")
    if declared and found and _SHARES_SCRIPT_WITH.get(declared) == found and declared != "ja":
        return declared
    if declared and found in _COMMON_WORDS and found != "en" and declared not in {*_COMMON_WORDS, *_SCRIPTS, "ja"}:
        return declared  # a language that is not known here looks like its neighbours
    return found or declared or "en"


def detect(prose: str, margin: int = 1, favourite: str = "en") -> str | None:
    """None where the text does not tell. Another language must beat the favourite by `margin` common words."""
    sample = _NOT_PROSE.sub(" ", prose[:_SAMPLE])
    words = _WORD.findall(sample.lower())
    votes = Counter([language for word in words for language in _LANGUAGES_OF_WORD.get(word, ())])
    if not sample.isascii() and OTHER_SCRIPT.search(sample):
        weight, language = max(
            (len(script.findall(sample)) * worth, name) for name, (script, worth) in _SCRIPTS.items()
        )
        # Posts in any script are full of English names and messages, so only English grammar counts against it.
        if weight > 6 * votes["en"] and (language == favourite or weight > len(words) // 2):
            if language == "zh" and _KANA.search(sample):
                return "ja"
            return "uk" if language == "ru" and _UKRAINIAN.search(sample) else language
    if not votes:
        return None
    language, count = votes.most_common(1)[0]
    if count >= votes[favourite] + margin and (count > 1 or language == "en"):
        return language
    return favourite if votes[favourite] else None


def weight_of(prose: str) -> int:
    """A length that is about the same for a text and its translation."""
    return len(prose) + sum(
        len(script.findall(prose)) * (worth - 1) for script, worth in _SCRIPTS.values() if worth > 1
    )
