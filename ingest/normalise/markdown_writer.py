"""How Markdown is spelt: code, links, and prose that must not be taken for markup.

What is added only to protect prose is first written as a Unicode noncharacter. `rendered` turns these marks into
backticks and backslashes; `as_printed` drops them, so that an error quoted in prose is found as it was printed.
"""

import re
from urllib.parse import urljoin, urlsplit

from fixbase.kb.text.strings import fence_for

TICK = "\ufdd0"
ESCAPE = "\ufdd1"
LINE_BREAK = "  \n"

_UNFIT = re.compile("[\x00\ud800-\udfff\ufdd0\ufdd1]")
_SUSPECT = re.compile(r"[<_\\&\]~`*]")
_HAZARD = re.compile(r"<[A-Za-z/!?]|_(?<=[^\s_]_)_*+(?!\w)|\\[!-/:-@\[-`{-~]|&#?\w{1,32};|\]\(|~~")
_SPAN_OR_WORD = re.compile(r"`[^`\n]{1,300}`|[!-_a-~]+|`+")
_ASTERISK = re.compile(r"\*(?:(?<=\S\*)|(?=\S))")
_LINE_START = re.compile(r"^(?=#{1,6}(?:\s|$)|>|\+ |[-=]++ *$|[_ ]{3,}+$|\[[^\]\n]{1,80}\]: *\S+ *$)", re.M)
_URL_UNSAFE = re.compile(r"[\s<>()`\"\\]")


def clean(text: str) -> str:
    """One kind of line ending, and nothing that a database would refuse."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii() and "\x00" not in text:
        return text
    return _UNFIT.sub("\ufffd", text.removeprefix("\ufeff"))


def rendered(marked: str) -> str:
    return marked.replace(TICK, "`").replace(ESCAPE, "\\")


def as_printed(marked: str) -> str:
    return marked.replace(TICK, "").replace(ESCAPE, "")


def protect(text: str) -> str:
    """Literal text, with words such as <T> and __init__ set as code so that they survive rendering."""
    if not _SUSPECT.search(text):
        return text
    if "`" in text or _HAZARD.search(text):
        return _SPAN_OR_WORD.sub(_protect_word, text)
    return _ASTERISK.sub(ESCAPE + "*", text)


def _protect_word(match: re.Match[str]) -> str:
    word = match[0]
    if word[0] == "`":
        return word if word.strip("`") else (ESCAPE + "`") * len(word)
    if _HAZARD.search(word):
        return as_code_word(word, beside_backtick(match))
    return word.replace("*", ESCAPE + "*") if len(word) > 1 else word


def beside_backtick(match: re.Match[str]) -> bool:
    return "`" in (match.string[match.start() - 1 : match.start()], match.string[match.end() : match.end() + 1])


def as_code_word(word: str, touches_code: bool) -> str:
    """Sets a word as code, leaving out the punctuation of the sentence around it."""
    if touches_code:  # two code spans cannot touch
        return re.sub(r"[<_\\&\]~*]", ESCAPE + r"\g<0>", word)
    core = word.rstrip(".,:?!")
    if core.endswith(")") and "(" not in core:
        core = core[:-1]
    opening = "(" if core.startswith("(") and ")" not in core else ""
    return f"{opening}{TICK}{core[len(opening) :]}{TICK}{word[len(core) :]}"


def paragraph(text: str) -> str:
    """Finishes protected prose: no line starts a heading or a quote, and a lone asterisk needs no escape."""
    if "*" in text and text.count("*") - text.count(" * ") == 1:
        text = text.replace(ESCAPE + "*", "*")
    return _LINE_START.sub(ESCAPE, text) if "\n" in text or text[:1] in "#>-=_[+" else text


def code_span(code: str) -> str:
    ticks = fence_for(code, 1)
    pad = " " if len(ticks) > 1 else ""
    return f"{ticks}{pad}{code}{pad}{ticks}"


def code_block(code: str, language: str = "") -> str:
    fence = fence_for(code)
    code = code.strip("\n")
    return f"{fence}{language}\n{code}\n{fence}" if code.strip() else ""


def quote(markdown: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in markdown.split("\n"))


def table(rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", ESCAPE + "|") for cell in row) + " |" for row in rows]
    width = max(map(len, rows))
    return "\n".join([lines[0] + " |" * (width - len(rows[0])), "|" + " --- |" * width, *lines[1:]])


def web_url(url: str | None, base: str | None = None) -> str | None:
    """The absolute http(s) form of a URL, or None where it has none."""
    url = (url or "").strip()
    if not url:
        return None
    try:
        if not url.startswith(("https://", "http://")):
            url = urljoin(base or "https:", url) if base or url.startswith("//") else url
            if urlsplit(url).scheme not in ("http", "https"):
                return None
    except ValueError:
        return None
    host = url.partition("://")[2][:1]
    return clean(url) if host and host not in "/?#" else None


def link(label: str, url: str | None, base: str | None, *, image: bool = False) -> str:
    """A link or image; only its label where the target is not on the web."""
    target = web_url(url, base)
    if target is None:
        return label
    if not image and as_printed(label) in ("", target):
        return f"<{_escape_url(target)}>"
    if "]" in label and "`" not in label and TICK not in label and "![" not in label:
        label = label.replace("[", ESCAPE + "[").replace("]", ESCAPE + "]")
    return f"{'!' if image else ''}[{label}]({_escape_url(target)})"


def _escape_url(url: str) -> str:
    return _URL_UNSAFE.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), url)
