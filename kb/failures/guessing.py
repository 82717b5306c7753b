"""Guesses which words of a question are a message, where nothing marks one as such."""

import re
from collections.abc import Iterator
from itertools import islice

from fixbase.kb.failures.chat import is_personal, without_chat_after
from fixbase.kb.failures.kinds import Kind, kind_of
from fixbase.kb.failures.lines import complains, is_code, tells_of_trouble
from fixbase.kb.failures.messages import FENCES
from fixbase.kb.failures.posts import QUOTE_MARKS, is_sentence, unescaped
from fixbase.kb.failures.signs import READ
from fixbase.kb.failures.vocabulary import has_phrase

# For messages that hold no word of failure, and are known only by how the asker presents them.
_GUESSED_LINES = 120
_OPENING_LINES = 10
_SHOWS = re.compile(
    r"""\b(?:says?|said|saying|print(?:s|ed)?|show(?:s|ed|ing)?|displays?|reports?|reads|logs?|logged|answers|replies
      |responds|returns|throws|raises|gives?(?:\ me)?|get|getting|got|see|receive|tells\ me|told|pops?\ up|popup|dialog
      |console|syslog|journal|dmesg|messages?|errors?
      |(?:ends?|stops?|exits?|dies|closes|aborts|quits|dumps|fails|crashes)(?:\ \w+){0,3}\ with
      |meldung|fehlermeldung|meldet|steht|erscheint|kommt|bekomme|erhalte|zeigt|affiche|obtiens|reçois|renvoie|erreur
      |aparece|sale|dice|muestra|devuelve|obtengo|recibo|mensaje|recebo|mostra|mensagem|retorna|erro|compare|ottengo
      |ricevo|messaggio|errore|chyba|komunikat|błąd|melding|hata\w*
      |пишет|выда[её]т|выводит|получаю|вижу|ошибк\w+|сообщени\w+|логе|логах|консоли)\b
    |提示|显示|顯示|出现|出現|报|報|收到|得到|看到|抛出|日志|日誌|输出|一行是
    |表示|エラー|メッセージ|出ます|出て|と出|표시|메시지|오류|에러|뜹니|나옵니|발생""",
    re.VERBOSE,
)
_NOT_OUTPUT = re.compile(
    r"(?i)\b(?:code|config\w*|script|query|file|function|class|example|data|table|want|expect\w*|should|tried|steps"
    r"|versions?|docs?|documentation|manual)\b(?: is| looks)?(?: like| as)?(?: this| follows| below| is)?\W*$"
)
_LAID_OUT = re.compile(  # a list, a table, a link, a flag or a line that goes on
    r"[;(,\\]$|^(?:[<{@#$>|*+!]|-+ |\d{1,2}[.)] |https?:|\[.*\]\()|\S {3,}\S.* {3}|^\(.*\)$| :?= |=>"
    r"|^(?i:select|insert|update|delete|create|alter|from|where|join|sudo|dim|set) "
    r"|^[\w./-]+ (?:[\w./-]+ ){0,3}--?[a-z]"
)
_NARRATES = re.compile(r"(?i)(?:ok|so|but|and|also|now|then|if|here|after|when|note|edit|update|actual|expected|it)\b")
_TAGGED = re.compile(r"(?:[\w./@%\[\]()-]{2,60} ?: ){1,3}\S+ \S+ \S|\[[^\]]{2,40}\] \S+ \S+ \S")
_ERROR_CODE = re.compile(
    r"\b(?:0x[89cC][0-9A-Fa-f]{7}|(?:[A-Z]+_){0,6}(?:ERR|ERROR|FAILED|FAILURE|DENIED|FAULT|EXCEPTION|VIOLATION)"
    r"(?:_[A-Z\d]+)+|(?:[A-Z]+_){1,6}(?:ERROR|FAILED|FAILURE|DENIED|FAULT|EXCEPTION|VIOLATION)"
    r"|(?:ORA|PLS|TNS)-\d{5}|(?:CS|TS|LNK|MSB)\d{4}"
    r"|[Ee]rror (?:code:? )?-?\d{3,}|E(?:CONN[A-Z]+|NOENT|ACCES|PERM|ADDRINUSE|TIMEDOUT))\b"
)
_INLINE_LABEL = re.compile(r"(?<=\s)(?:fatal|panic|error|ERROR|Error|WARNING|FATAL): \S+ \S")
_IN_QUOTES = re.compile(
    r'(?<!\w)"([^"]{8,300})"|“([^”]{4,300})”|[„«]([^“»]{8,300})[“»]|「([^」]{4,300})」|`([^`]{12,300})`'
)
_TOLD = re.compile(r"\b(?:I (?:\w+ )?(?:get|got)|error|message|warning):? $")
_EVENT_NAME = re.compile(r"%?[A-Z][A-Z\d]+[-_][A-Z\d_-]{3,40}: ")
_CELL_ERROR = re.compile(r"#(?:(?:VALUE|REF|NUM|NULL|SPILL|CALC|DIV/0)!|NAME\?|N/A\b)")
_LATIN_RUN = re.compile(r"[A-Za-z][!-~]*+(?: [!-~]++){2,}+")
_OTHER_SCRIPT = re.compile("[\u0400-\u06ff\u3040-\ud7af]")
_SENTENCE_BREAK = re.compile(r"(?<=[a-z\d)]{2})[.?!] (?=[A-Z¿])|[。？！]|(?<=[A-Z]{2})\. (?=[A-Z][a-z])")


def presented_as_error(markdown: str, title: str = "") -> str | None:
    """The likeliest message in a question in which `errors_in_post` finds none.

    No single sign is enough: how the line looks, how it is led into and whether the asker complains must add up.
    """
    lines = QUOTE_MARKS.sub("\n", "\n" + markdown[:20_000]).split("\n")[:_GUESSED_LINES]
    prose: list[str] = []
    candidates: list[tuple[int, str]] = []
    fenced, lead_in, place = False, "", 0
    for raw in lines:
        line = raw.strip()[:READ]
        if line.startswith(FENCES):
            fenced = not fenced
        elif line:
            as_code = fenced or raw.startswith(("    ", "\t"))
            led = _leads_on(lead_in)
            pasted = _TAGGED.match(line) or _is_fragment(line)
            if place < 6 if as_code else (led and not place) or pasted or _changes_script(lead_in, line):
                candidates.append((_evidence_for_line(line, lead_in if place < 2 else "", as_code), line))
            if as_code:
                place += 1
            else:
                candidates += _within_sentence(line) if len(prose) < _OPENING_LINES else ()
                prose.append(line)
                lead_in, place = line, 0
    evidence, message = max(candidates, key=lambda candidate: candidate[0], default=(0, ""))
    if evidence < 3 or (evidence < 5 and not complains(" ".join([title, *prose[:_OPENING_LINES]]).lower())):
        return None
    return unescaped(message)


def leads_into_message(line: str) -> bool:
    """Whether a sentence breaks off as "and the server reports" does."""
    return _leads_on(line) and bool(_SHOWS.search(" ".join(line[-60:].lower().split()[-3:])))


def _leads_on(line: str) -> bool:
    """Whether a sentence is left open for the next line to complete. A heading is no sentence."""
    if not line or line[0] in "#-*" or line[-1] in ".?!。？！*`)":
        return False
    return line.endswith((":", "：")) or line.count(" ") > 2 or not line.isascii()


def _changes_script(lead_in: str, line: str) -> bool:
    return line.isascii() and bool(_OTHER_SCRIPT.search(lead_in))


def _is_fragment(line: str) -> bool:
    """Whether a line of prose has neither the start nor the end of a sentence."""
    opens_low = line[0].islower() or line[0].isdigit()
    return opens_low and line.isascii() and line[-1] not in ".?!:," and line.count(" ") > 3


def _evidence_for_line(line: str, lead_in: str, as_code: bool) -> int:
    wordy = is_sentence(line) or (": " in line and tells_of_trouble(line))
    if not wordy or line.endswith((":", "：", "?", "？")) or _LAID_OUT.search(line) or is_code(line):
        return 0
    kind = kind_of(line)
    if kind < Kind.ADVICE or (not as_code and (len(line) > 200 or is_personal(line) or _NARRATES.match(line))):
        return 0
    leads, lead_in = _leads_on(lead_in), lead_in[-120:].lower()
    tagged = bool(_TAGGED.match(line)) and (as_code or not line.partition(":")[0].istitle())
    worded = kind == Kind.HINT or kind >= Kind.PHRASE or complains(line.lower())
    foreign = _changes_script(lead_in, line)
    pasted = foreign or (_is_fragment(line) and lead_in.endswith((".", "?")))
    completes = leads_into_message(lead_in) and (as_code or not lead_in.endswith(":"))
    signs = [
        (1, as_code or leads),
        (-2, not (as_code or pasted or (leads and (_SHOWS.search(lead_in[-50:]) or complains(lead_in[-50:]))))),
        (1, pasted),
        (6, bool(_EVENT_NAME.match(line))),
        (1, tagged),
        (1, tagged and line.count(": ") > 1),
        (2, worded),
        (2, bool(_SHOWS.search(lead_in))),
        (2, completes and line.count(" ") > 2 and not line[0].islower()),
        (2 if leads else 1, complains(lead_in)),
        (1, foreign),
        (1, as_code and line[0].isupper() and line.endswith((".", "!"))),
        (-3, bool(_NOT_OUTPUT.search(lead_in))),
        (-3, not as_code and not tagged and line[0].islower() and (not worded or line.startswith(("the ", "a ")))),
        (-4, line.startswith(("[INFO", "[DEBUG", "INFO", "DEBUG"))),
    ]
    return sum(weight for weight, holds in signs if holds)


def _within_sentence(line: str) -> Iterator[tuple[int, str]]:
    """A message that the asker ran into a sentence of their own."""
    if found := _INLINE_LABEL.search(line):
        yield 5, _to_sentence_end(line, found.start())
    for quoted in _IN_QUOTES.finditer(line):
        text = quoted[quoted.lastindex or 0].strip()
        around = f"{line[max(0, quoted.start() - 40) : quoted.start()]} {line[quoted.end() : quoted.end() + 8]}"
        if (
            len(text) < 200
            and is_sentence(text)
            and not is_personal(text)
            and not (_LAID_OUT.search(text) or is_code(text))
            and _SHOWS.search(around.lower())
        ):
            copied = quoted[quoted.lastindex or 0][0].isupper() and quoted[0][0] != "`"
            told = copied and _TOLD.search(line, max(0, quoted.start() - 16), quoted.start())
            yield 5 if told or tells_of_trouble(text) else 3 * copied, text
    verbs = list(islice(_SHOWS.finditer(line.lower()), 3))
    if (verbs or complains(line)) and (found := _ERROR_CODE.search(line)):
        named = re.search(r"(?:[Ee]rror(?: code)?:? |net::)$", line[max(0, found.start() - 12) : found.start()])
        start = found.start() - (len(named[0]) if named else 0)
        explained = re.match(r":| [-(A-Z]", line[found.end() : found.end() + 2])
        yield 5 if verbs else 4, _to_sentence_end(line, start) if explained else line[start : found.end()]
    if verbs and (cell := _CELL_ERROR.search(line)):
        yield 5, cell[0]
    for start in [verb.end() for verb in verbs] + ([colon] if (colon := line.find(": ", 12)) > 0 else []):
        rest = _to_sentence_end(line, start).lstrip(" :：,，了错錯误誤")
        if _OTHER_SCRIPT.search(line) and (run := _LATIN_RUN.match(rest)):
            yield 3 + tells_of_trouble(run[0]), run[0]
        elif re.match(r"[A-ZА-Я][^ ']|[^\s:]+[^s:]: |\w+\.\w", rest) and is_sentence(rest) and tells_of_trouble(rest):
            yield 4 + has_phrase(rest.lower()), rest


def _to_sentence_end(line: str, start: int) -> str:
    end = _SENTENCE_BREAK.search(line, start)
    return without_chat_after(line[start : end.start() if end else None]).strip()
