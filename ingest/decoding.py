"""Which encoding a file is in.

General detectors need a good deal of non-ASCII text, and a page about an error is mostly ASCII. So the four common
legacy encodings are told apart by how natural each one's reading of the non-ASCII stretches looks.
"""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass

SAMPLE_BYTES = 32 * 1024

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r\f\v\b\a\x1b"))
_BINARY_STARTS = (b"%PDF-", b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"\x7fELF", b"\xd0\xcf\x11\xe0", b"SQLite format 3\0")
_DECLARED = re.compile(rb"<(?:meta|\?xml)[^<>]{0,200}?(?:charset|encoding) ?= ?[\"']?([\w-]{3,20})", re.IGNORECASE)
# Pages that declare these mean the Windows superset, as browsers assume.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "iso8859-1": "cp1252"}
_NAMES = {"cp1252": "Windows-1252", "cp1251": "Windows-1251", "cp932": "Shift-JIS", "gb18030": "GB18030"}
_STRETCH = re.compile(r"[^\x00-\x7f]+")
_SIGNS = "‘’“”„‚«»‹›–—…•·°©®™€£¥§№±×÷µ¿¡²³½¼ºª´\xa0\xad"
_BETWEEN_SIGNS = re.compile(f"[^{_SIGNS}]+")
_RUSSIAN_WORD = re.compile(r"[А-ЯЁІЇЄҐЎ]?[а-яёіїєґў]*|[А-ЯЁІЇЄҐЎ]+")


@dataclass(frozen=True)
class Encoding:
    codec: str
    doubt: str | None = None  # what to tell the user, if the text may not come out as written


def wide_codec(start: bytes) -> str | None:
    """UTF-16 or UTF-32, by the byte order mark or by NULs in every other byte."""
    for mark, codec in _MARKS:
        if start.startswith(mark):
            return codec
    start = start[:4096]
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) * 16 > len(start) and min(even, odd) * 8 < max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def looks_binary(start: bytes) -> bool:
    if start.startswith(_BINARY_STARTS):
        return True
    if codec := wide_codec(start):
        start = start.decode(codec, "replace").replace("\ufffd", "\0").encode()
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    return controls * 25 > len(start) and (controls > 4 or controls * 4 > len(start))


def detect(data: bytes, *, complete: bool = True) -> Encoding:
    """`complete` is false if `data` may stop in the middle of a character."""
    if codec := wide_codec(data):
        return Encoding(codec)
    if _strictly(data, "utf-8", complete) is not None:
        return Encoding("utf-8")
    lenient = data.decode("utf-8", "replace")
    broken = lenient.count("\ufffd")
    intact = len(lenient) - len(lenient.encode("ascii", "ignore")) - broken
    if intact >= 2 * broken or data.startswith(codecs.BOM_UTF8):
        return Encoding("utf-8", "some bytes are not valid UTF-8, and were replaced with \ufffd")
    sample = b"\n".join(line for line in data.split(b"\n") if not line.isascii())[:SAMPLE_BYTES]
    scores = {codec: _naturalness(sample, codec, judge) for codec, judge in _JUDGES.items()}
    best = max(scores, key=lambda codec: scores[codec])
    declared = _declared(data)
    # An editor that saves a page in another encoding leaves the old declaration in it.
    if declared and _strictly(sample, declared, False) and scores.get(declared, 1) >= scores[best] - 0.3:
        return Encoding(declared)
    if scores[best] < 0.5:
        best = _rarer_codec(sample) or best
    name = _NAMES.get(best, best)
    return Encoding(best, f"it is not UTF-8, and was read as {name}; if its text looks wrong, save it as UTF-8")


def superset(declared: str) -> str:
    """The codec that text labelled so is really in. An unknown label is left as it is."""
    try:
        codec = codecs.lookup(declared).name
    except (LookupError, ValueError):
        return declared
    return _SUPERSETS.get(codec, codec)


def _strictly(data: bytes, codec: str, complete: bool) -> str | None:
    try:
        return codecs.getincrementaldecoder(codec)().decode(data, complete)
    except UnicodeError:
        return None


def _declared(data: bytes) -> str | None:
    match = _DECLARED.search(data, 0, 8192)
    if not match:
        return None
    try:
        codec = superset(match[1].decode())
        keeps_ascii = b"<a +\\n>".decode(codec) == "<a +\\n>"
    except (LookupError, ValueError):
        return None
    return codec if keeps_ascii and not codec.startswith("utf") else None


def _rarer_codec(sample: bytes) -> str | None:
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=["big5", "euc_jp", "euc_kr", "cp1250", "cp1253", "cp1255", "cp866"]).best()
    return best.encoding if best else None


def _naturalness(sample: bytes, codec: str, judge: Callable[[str, bool], float]) -> float:
    text = sample.decode(codec, "replace")
    natural, total = 0.0, 0
    for match in _STRETCH.finditer(text):
        before, after = text[max(match.start() - 1, 0) : match.start()], text[match.end() : match.end() + 1]
        escaped = text[max(match.start() - 2, 0) : match.start() - 1] == "\\"
        natural += judge(match[0], (before.isalpha() and not escaped) or after.isalpha()) - 3 * match[0].count("\ufffd")
        total += len(match[0])
    return natural / max(total, 1)


def _as_western(stretch: str, touches_latin: bool) -> float:
    words = _BETWEEN_SIGNS.findall(stretch)
    if not words:
        return len(stretch)
    if len(stretch) > 4 or not all(word.isalpha() and len(word) <= 3 for word in words):
        return 0
    return len(stretch) * (1 if touches_latin or stretch in "àéèåÀÉ" else 0.4)


def _as_cyrillic(stretch: str, touches_latin: bool) -> float:
    words = _BETWEEN_SIGNS.findall(stretch)
    if not all(_RUSSIAN_WORD.fullmatch(word) for word in words):
        return 0
    return len(stretch) * (0.2 if words and touches_latin else 0.9 if stretch.isupper() and len(stretch) < 6 else 1)


def _as_chinese(stretch: str, touches_latin: bool) -> float:
    if len(stretch) == 1 and touches_latin:
        return 0.4
    codes = (char.encode("gb18030") for char in stretch)
    # The first level of GB 2312 and its punctuation make up nearly all running text.
    return sum(
        1 if code[1] >= 0xA1 and (0xB0 <= code[0] <= 0xD7 or 0xA1 <= code[0] <= 0xA3) else 0.45 for code in codes
    )


def _as_japanese(stretch: str, touches_latin: bool) -> float:
    if len(stretch) == 1 and touches_latin and not "ぁ" <= stretch <= "ヿ":
        return 0.4
    codes = (char.encode("cp932", "replace") for char in stretch)
    # Punctuation, kana and the first level of kanji.
    return sum(1 if 0x81 <= code[0] <= 0x98 else 0.1 for code in codes)


_JUDGES = {"cp1252": _as_western, "cp1251": _as_cyrillic, "gb18030": _as_chinese, "cp932": _as_japanese}
