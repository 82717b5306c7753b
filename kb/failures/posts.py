"""Finds the error messages in a forum post, where they lie among prose and source code."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from fixbase.kb.failures.chat import is_personal, quoted_message, reads_as_output, without_chat_after
from fixbase.kb.failures.kinds import Kind, exception_in, kind_of
from fixbase.kb.failures.messages import FENCES, Message, message_at, messages_in, noted_in
from fixbase.kb.failures.output import Output
from fixbase.kb.failures.ranking import by_rule, distinct, prior
from fixbase.kb.failures.signs import READ
from fixbase.kb.failures.structured.folded import unfolded
from fixbase.kb.failures.vocabulary import POST_WORDS, has_phrase

_LENGTH = 1200
_MOST_SUSPECTS = 200
QUOTE_MARKS = re.compile(r"\n(?: {0,3}>(?!>> |\t| {0,3}\d+ \|) ?){1,4}")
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


def _fenced(output: Output) -> list[int]:
    """The lines that open or close a code block."""
    if not any(fence in output.text for fence in FENCES):
        return []
    starts = enumerate(map(str.lstrip, output.lines))
    return [at for at, line in starts if line.startswith(FENCES) and "```" not in line.lstrip("`")]


def unescaped(text: str) -> str:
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
    line = unescaped(raw[: 3 * READ])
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
        message.lines = [line, *map(unescaped, message.lines[1:])]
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
            elif at in self._introduced and output.kind(at) == Kind.PLAIN and is_sentence(output.lines[at]):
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
    suspects = [POST_WORDS.lines(output.data) for output in outputs]
    posts = list(map(_Post, outputs, suspects))
    printed = [post.printed_messages() for post in posts]
    messages = list(map(_Post.with_quoted, posts, printed))
    errors = (post.best_of(found, limit) for post, found in zip(posts, messages, strict=True))
    return [next(errors) if markdown else [] for markdown in markdowns]


def _unmarked(markdown: str) -> str:
    """Without the marks of quotation, and with each of Jira's fences on a line of its own."""
    return QUOTE_MARKS.sub("\n", "\n" + _JIRA_FENCE.sub(lambda fence: f"\n{fence[0]}\n", markdown))


def is_sentence(line: str) -> bool:
    return bool(re.search(r"[^\W\d]{2,} [^\W\d]+ [^\W\d]{2,}", line[:READ])) or not line.isascii()
