"""Finds the error messages in a forum post, where they lie among prose and source code."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

from fixbase.kb.failures.chat import is_personal, quoted_message, reads_as_output, without_chat_after
from fixbase.kb.failures.folded import unfolded
from fixbase.kb.failures.kinds import Kind, exception_in, kind_of
from fixbase.kb.failures.messages import FENCES, Message, message_at, messages_in, noted_in
from fixbase.kb.failures.output import Output
from fixbase.kb.failures.ranking import by_rule, distinct, prior
from fixbase.kb.failures.signs import READ
from fixbase.kb.failures.vocabulary import POST_WORDS, has_hint, has_phrase

_LENGTH = 1200
_MOST_SUSPECTS = 200
_QUOTE_MARKS = re.compile(r"\n(?: {0,3}>(?!>> |\t| {0,3}\d+ \|) ?){1,4}")
_JIRA_FENCE = re.compile(r"\{(?:code(?::[^{}\n]{1,80})?|noformat)\}")
_ESCAPED = re.compile(r"\\([_*\[\]<>#`()|~.!+-])")
_DECORATION = re.compile(r"^(?:[-*•]|#{1,6}|h\d\.|\d{1,2}\.) +")
_LINK = re.compile(r"!?\[([^\[\]]{0,200})\]\([^()\s]{1,500}\)")
_LABEL_OR_QUOTE = re.compile(r"(?:rror|xception|atal|arning|essage)\]?(?: is| like| saying)?(?: ?: *\S| [`\"'“])")
_SETTING = re.compile(r"\w+: [^:]*$")
_PASTED = re.compile(r"[`\"“]|: \S")
# A line that says the next one is a message.
_INTRODUCES = re.compile(
    r"""(?i)(?:\b(?:errors?|exceptions?|warnings?|messages?|traceback|fail\w*|crash\w*|complain\w*|says?|saying
      |throws?|logs?
        |(?:i|we)\ (?:\w+\ )?(?:get|got|see|receive)|getting|(?:stops|dies|exits)\ with|gives|fehler\w*|meldung
        |erreur|erro|ошибк\w*)\b
        |错误|錯誤|报错|提示|异常|エラー|오류)[^.!?。]{0,50}$""",
    re.VERBOSE,
)
_OPEN_ENDED = re.compile(r"(?i)(?:[:：]\W{0,3}|\b(?:with|like|gives|says|get|is|error|message)|メッセージ)$")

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
_COMPLAINS = re.compile(
    r"""\b(?:fail|crash|abort|refus|reject|stuck|hang|freez|broke|die[sd]?\b|stop(?:s|ped)|error|exception|cannot|unable
      |(?:wo|ca)n['’]t|will\ not|no\ longer|not\ (?:work|start|load|boot|connect|open|run)
      |(?:does|did)n['’]t\ (?:work|start)|nothing|missing|complain|keeps|closes|dumps|blank|blocked|denied
      |un(?:support|expect|recogni|availab|reachab)
      |fehl|nicht|erreur|impossible|échou|plante|falla|falha|erro|no\ (?:puedo|se)|não|non\ (?:si|riesco)|ferma|chyb
      |nie\b|не\b|ошиб|падает|невозмож|отсутств)
    |错|錯|从不|一直|失败|失敗|无法|無法|不能|不了|不足|崩
    |エラー|ません|ない|止ま|落ち|오류|에러|실패|없|않|안\ ?[되됩돼]""",
    re.VERBOSE,
)
_NOT_OUTPUT = re.compile(
    r"(?i)\b(?:code|config\w*|script|query|file|function|class|example|data|table|want|expect\w*|should|tried|steps"
    r"|versions?|docs?|documentation|manual)\b(?: is| looks)?(?: like| as)?(?: this| follows| below| is)?\W*$"
)
_SOURCE_LIKE = re.compile(
    r"[;{(,\\]$|^(?:[<{}@#$>|*+!]|% |//|/\*|-+ |\d{1,2}[.)] |https?:|\[.*\]\()| :?= |=>|\w\(.*\):?$"
    r"|^\w+=|\S {3,}\S.* {3}|^\(.*\)$"
    r"|^(?i:select|insert|update|delete|create|alter|from|where|(?:inner |left )?join|import|using|package|public"
    r"|private|def|class|return|var|let|const|sudo|for|if|else|end|dim|set) |^[\w./-]+ (?:[\w./-]+ ){0,3}--?[a-z]"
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


def _fenced(output: Output) -> list[int]:
    """The lines that open or close a code block."""
    if not any(fence in output.text for fence in FENCES):
        return []
    starts = enumerate(map(str.lstrip, output.lines))
    return [at for at, line in starts if line.startswith(FENCES) and "```" not in line.lstrip("`")]


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(r"\1", text) if "\\" in text else text


def _may_quote(line: str) -> bool:
    """A cheap look at a line of prose, which spares most of them the careful one."""
    lower = line.lower()
    if exception_in(line) or _LABEL_OR_QUOTE.search(lower):
        return True
    return has_phrase(lower[:READ]) and (bool(_PASTED.search(line)) or (len(line) < 300 and not is_personal(line)))


def _introduced(output: Output, suspects: list[int], fences: list[int]) -> set[int]:
    """The lines that follow "I get this error:" and the like."""
    openers = set(suspects)
    openers.update(at for at, line in enumerate(output.lines) if line.endswith((":", "：", "gives", "says", "get")))
    introduced = set()
    for at in sorted(openers)[:_MOST_SUSPECTS]:
        line = output.lines[at].rstrip()[-100:]
        if bisect_left(fences, at + 1) % 2 or not _OPEN_ENDED.search(line[-12:]) or not _INTRODUCES.search(line):
            continue
        following = output.next_filled(at + 1)
        if output.line(following).lstrip().startswith(FENCES) and following in fences:
            following = output.next_filled(following + 1)
        if following < len(output.lines) and not line.startswith(("    ", "\t")):
            introduced.add(following)
    return introduced


def _in_prose(output: Output, at: int, introduced: bool) -> Message | None:
    raw = output.lines[at].strip()
    line = _unescaped(raw[: 3 * READ])
    line = _DECORATION.sub("", _LINK.sub(r"\1", line) if "](" in line else line)
    if not introduced and not _may_quote(line) and not (len(line) < 300 and output.kind(at) >= Kind.LABELLED):
        return None
    text = quoted_message(line)
    if text is None:
        kind = kind_of(line)
        sentence = kind >= Kind.PLAIN and len(line.split()) > 2 and not line.startswith(("http", "<", "!"))
        if not (introduced and sentence and not is_personal(line) and not line.endswith((":", "："))):
            return None
        text = line
    kind = kind_of(text)
    if text == line and kind < Kind.LABELLED and not introduced and (len(line) > 300 or line.endswith((":", "："))):
        return None
    wrapped = line[0].islower() and output.line(at - 1).rstrip()[-1:].isalpha() and ": " not in line
    if text == line and kind < Kind.LABELLED and not introduced and wrapped:
        return None
    if text != line:
        return Message(at, kind if kind in (Kind.ECHO, Kind.WARNING) else max(kind, Kind.PHRASE), [text], at + 1)
    message = message_at(output, at, Kind.HINT if kind < Kind.ECHO else kind)
    if raw != line:
        message.lines = [line, *map(_unescaped, message.lines[1:])]
    return message


def _printed(output: Output, at: int, fences: list[int]) -> bool:
    """Whether a line can be read as a program's output, with no person's words to take off."""
    line = output.lines[at]
    if bisect_left(fences, at) % 2 or "Traceback (most" in line:
        return True
    if line.startswith(("    ", "\t")):
        return not is_personal(line) or reads_as_output(line.strip(), output.kind(at))
    return line.startswith('{"') or (bool(exception_in(line)) and unfolded(line) is not None)


def _weight(message: Message, introduced: bool, printed: bool) -> float:
    """Zero for what is too weak to call an error, unless the asker points at it."""
    if introduced:
        score = prior(message)
        return score if message.kind == Kind.ECHO or message.wrapper else max(score, 0.7) + 0.02
    if message.kind == Kind.LOCATED and "rror" not in message.text and "ERROR" not in message.text:
        return 0
    headline = message.lines[0][:READ]
    if message.kind == Kind.PHRASE and printed and _SETTING.match(headline) and not has_phrase(headline.lower()):
        return 0
    if message.kind < Kind.LOCATED or (message.kind == Kind.TEST and "FAIL" not in message.text):
        tells = message.kind == Kind.WARNING or (message.kind == Kind.ECHO and len(message.text) > 25)
        return prior(message) if tells else 0
    return prior(message) * (1 if printed or message.kind >= Kind.LABELLED else 0.7)


class _Post:
    def __init__(self, output: Output, suspects: list[int]) -> None:
        if len(suspects) > _MOST_SUSPECTS:
            suspects = suspects[: _MOST_SUSPECTS // 2] + suspects[-_MOST_SUSPECTS // 2 :]
        fences = _fenced(output)
        self._output = output
        self._introduced = _introduced(output, suspects, fences)
        self._starts = sorted({*suspects, *self._introduced})
        self._printed = {at for at in self._starts if _printed(output, at, fences)}

    def printed_messages(self) -> list[Message]:
        return messages_in(self._output, self._printed)

    def with_quoted(self, printed: list[Message]) -> list[Message]:
        """The printed messages, and those that the other lines quote or note."""
        output, messages = self._output, list(printed)
        done = {at for message in messages for at in range(message.at, message.end)}
        for at in self._starts:
            if at in done:
                continue
            if at not in self._printed:
                found = _in_prose(output, at, at in self._introduced)
            elif at in self._introduced and output.kind(at) == Kind.PLAIN and _sentence(output.lines[at]):
                found = message_at(output, at, Kind.HINT)
            else:
                found = noted_in(output, at)
            if found:
                found.lines[-1] = without_chat_after(found.lines[-1])
                messages.append(found)
                done.update(range(at, found.end))
        return messages

    def best_of(self, messages: list[Message], limit: int) -> list[str]:
        labelled = any(message.kind >= Kind.LABELLED and ": " in message.text for message in messages)
        weighted = []
        for message in sorted(messages, key=lambda message: message.at):
            introduced, printed = message.at in self._introduced, message.at in self._printed
            doubtful = message.kind in (Kind.ECHO, Kind.HINT, Kind.LOCATED)
            if labelled and (doubtful or (message.kind == Kind.PHRASE and not (printed or introduced))):
                continue
            if weight := _weight(message, introduced, printed):
                if introduced and message.kind != Kind.ECHO:
                    message.kind, message.survived = max(message.kind, Kind.PHRASE), False
                weighted.append((weight, message))
        errors: list[str] = []
        for _, message in distinct(by_rule(weighted)):
            if len(errors) >= limit:
                break
            text = message.text[:_LENGTH].strip()
            if not any(text in error for error in errors):
                errors.append(text)
        return errors


def errors_in_post(markdown: str, limit: int = 5) -> list[str]:
    """Return the error messages that a post in Markdown or plain text quotes, as printed, the main one first."""
    return errors_in_posts([markdown], limit)[0]


def errors_in_posts(markdowns: Sequence[str], limit: int = 5) -> list[list[str]]:
    """`errors_in_post` of each. Taking one step for all posts in turn keeps its code in the processor's caches."""
    outputs = [Output(_unmarked(markdown)) for markdown in markdowns if markdown]
    suspects = [POST_WORDS.lines(output.text) for output in outputs]
    posts = list(map(_Post, outputs, suspects))
    printed = [post.printed_messages() for post in posts]
    messages = list(map(_Post.with_quoted, posts, printed))
    errors = (post.best_of(found, limit) for post, found in zip(posts, messages, strict=True))
    return [next(errors) if markdown else [] for markdown in markdowns]


def _unmarked(markdown: str) -> str:
    """Without the marks of quotation, and with each of Jira's fences on a line of its own."""
    return _QUOTE_MARKS.sub("\n", "\n" + _JIRA_FENCE.sub(lambda fence: f"\n{fence[0]}\n", markdown))


def _sentence(line: str) -> bool:
    return bool(re.search(r"[^\W\d]{2,} [^\W\d]+ [^\W\d]{2,}", line[:READ])) or not line.isascii()


def presented_as_error(markdown: str, title: str = "") -> str | None:
    """The likeliest message in a question in which `errors_in_post` finds none.

    No single sign is enough: how the line looks, how it is led into and whether the asker complains must add up.
    """
    lines = _QUOTE_MARKS.sub("\n", "\n" + markdown[:20_000]).split("\n")[:_GUESSED_LINES]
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
    if evidence < 3 or (evidence < 5 and not _COMPLAINS.search(" ".join([title, *prose[:_OPENING_LINES]]).lower())):
        return None
    return _unescaped(message)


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
    wordy = _sentence(line) or (": " in line and _is_worded(line))
    if not wordy or line.endswith((":", "：", "?", "？")) or _SOURCE_LIKE.search(line):
        return 0
    kind = kind_of(line)
    if kind < Kind.ADVICE or (not as_code and (len(line) > 200 or is_personal(line) or _NARRATES.match(line))):
        return 0
    leads, lead_in = _leads_on(lead_in), lead_in[-120:].lower()
    tagged = bool(_TAGGED.match(line)) and (as_code or not line.partition(":")[0].istitle())
    worded = kind == Kind.HINT or kind >= Kind.PHRASE or bool(_COMPLAINS.search(line.lower()))
    foreign = _changes_script(lead_in, line)
    pasted = foreign or (_is_fragment(line) and lead_in.endswith((".", "?")))
    completes = leads_into_message(lead_in) and (as_code or not lead_in.endswith(":"))
    signs = [
        (1, as_code or leads),
        (-2, not (as_code or pasted or (leads and (_SHOWS.search(lead_in[-50:]) or _COMPLAINS.search(lead_in[-50:]))))),
        (1, pasted),
        (6, bool(_EVENT_NAME.match(line))),
        (1, tagged),
        (1, tagged and line.count(": ") > 1),
        (2, worded),
        (2, bool(_SHOWS.search(lead_in))),
        (2, completes and line.count(" ") > 2 and not line[0].islower()),
        (2 if leads else 1, bool(_COMPLAINS.search(lead_in))),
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
            and _sentence(text)
            and not is_personal(text)
            and not _SOURCE_LIKE.search(text)
            and _SHOWS.search(around.lower())
        ):
            copied = quoted[quoted.lastindex or 0][0].isupper() and quoted[0][0] != "`"
            told = copied and _TOLD.search(line, max(0, quoted.start() - 16), quoted.start())
            yield 5 if told or _is_worded(text) else 3 * copied, text
    verbs = list(islice(_SHOWS.finditer(line.lower()), 3))
    if (verbs or _COMPLAINS.search(line)) and (found := _ERROR_CODE.search(line)):
        named = re.search(r"(?:[Ee]rror(?: code)?:? |net::)$", line[max(0, found.start() - 12) : found.start()])
        start = found.start() - (len(named[0]) if named else 0)
        explained = re.match(r":| [-(A-Z]", line[found.end() : found.end() + 2])
        yield 5 if verbs else 4, _to_sentence_end(line, start) if explained else line[start : found.end()]
    if verbs and (cell := _CELL_ERROR.search(line)):
        yield 5, cell[0]
    for start in [verb.end() for verb in verbs] + ([colon] if (colon := line.find(": ", 12)) > 0 else []):
        rest = _to_sentence_end(line, start).lstrip(" :：,，了错錯误誤")
        if _OTHER_SCRIPT.search(line) and (run := _LATIN_RUN.match(rest)):
            yield 3 + _is_worded(run[0]), run[0]
        elif re.match(r"[A-ZА-Я][^ ']|[^\s:]+[^s:]: |\w+\.\w", rest) and _sentence(rest) and _is_worded(rest):
            yield 4 + has_phrase(rest.lower()), rest


def _is_worded(text: str) -> bool:
    lower = text.lower()
    return has_phrase(lower) or has_hint(lower) or bool(_COMPLAINS.search(lower))


def _to_sentence_end(line: str, start: int) -> str:
    end = _SENTENCE_BREAK.search(line, start)
    return without_chat_after(line[start : end.start() if end else None]).strip()
