"""Grows a headline into the whole message, and tells the message from the frames and source around it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from fixbase.kb.failures.chat import is_personal
from fixbase.kb.failures.kinds import Kind, is_located, untagged
from fixbase.kb.failures.output import Output, indent
from fixbase.kb.failures.signs import READ, TAG, Sign
from fixbase.kb.failures.structured import Block, blocks_in
from fixbase.kb.failures.structured.folded import unfolded
from fixbase.kb.failures.structured.json_errors import with_inline_json
from fixbase.kb.failures.vagueness import Says, says
from fixbase.kb.failures.vocabulary import FAILURE_WORDS, has_phrase

FENCES = ("```", "~~~", "{code", "{noformat")
_BORDER = "│".encode()
_MOST_LINES = 10
_FURTHEST = 60  # lines that one message may span, frames included
_LONGEST_LINE = 4000

_TERRAFORM_PLACE = re.compile(r"\s*(?:on \S.* line \d+|with [\w.\[\]\"-]+,$|on <)")
_TERRAFORM_QUOTE = re.compile(r"\s*(?:\d+:(?:\s|$)|[├|]?[─-]{6}|\(source code not)")
_YAML_PLACE = re.compile(r'^in "[^"]+", line \d+, column \d+$')
_CHAINED = re.compile(r"\s*(?:During handling of the above|The above exception was|Caused by: \S|\[cause\]: )")
_NEW_ERROR = re.compile(r"(?i)\s*(?:╷|│? ?(?:error|warning): )")
_TITLE = re.compile(r"Error: [A-Z][^:]{5,60}[^.:]")
_OPEN_END = re.compile(r" (?:a|an|the|to|of|in|for|with|from|by|and|or|is|not|be|that|named|because) ?$")
_CONSOLE_WIDTHS = (80, 120)
_NPM_BOILERPLATE = re.compile(
    r"(?:errno|syscall|path|cwd|argv|node|npm|command|signal|Linux|Darwin|Windows_NT|System)\b|\s*\S+\.(?:log|txt)$"
)
_LEAD_IN = re.compile(
    r"^(?:(?:E[/ ][\w.]+ *(?:\( *\d+\))?: )?Caused by: (?=\S)|\[cause\]: |E {2,}|[EF]\d{4} [\d:.]+ +\d+ )"
)
_COMMENT = re.compile(r"(?:^|\s)(?:#|//~?\^*|--) *(?:=> *)?(?=\w*(?:Error|Exception): |(?:error:|ERROR:?) \S)")
_BULLET = re.compile(r"\s*[*-] \S")
_WORDS = re.compile(r"[^\W\d]{2,}[,.]? [^\W\d]+[,.]? \S")
_RETRIED = Sign(
    "",
    {
        "try": r"\bretrying\b | \bwill\ retry | \btrying\ again",
        "ignoring": r"\.\.\.ignoring",
        "falling back": r"\bfalling\ back",
        "continuing": r"\bcontinuing\b",
        "non-fatal": r"\bnon-fatal",
    },
)


@dataclass(slots=True)
class Message:
    """A headline and the lines that belong to it."""

    at: int
    kind: Kind
    lines: list[str]
    end: int  # one past its last line, frames included
    around: list[str] = field(default_factory=list)  # frames and quoted source
    wrapper: bool = False  # a later exception of the same chain says more
    survived: bool = False
    test: str = ""  # the heading of the test that failed, where its report gives one
    structured: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def is_real(self) -> bool:
        """Whether it has the form of an error or a finding, and is more than a line with a telling word."""
        return self.kind >= Kind.TEST or (self.kind == Kind.LOCATED and (self.structured or is_located(self.lines[0])))

    @property
    def says(self) -> Says:
        return Says.THAT if self.kind == Kind.ECHO and len(self.lines) == 1 else says(self.lines)


def _terraform(output: Output, message: Message) -> bool:
    """Read the detail of a Terraform-style diagnostic, if this is one. Wrapped lines are joined again."""
    at = message.at
    boxed = output.framed[at].lstrip().startswith(_BORDER)
    if not message.lines[0].startswith(("Error: ", "Warning: ")):
        return False
    if not boxed and not _TERRAFORM_PLACE.match(output.line(output.next_filled(at + 1))[:READ]):
        return False
    fresh, quoting = True, False
    for at in range(message.at + 1, min(len(output.lines), message.at + _FURTHEST)):
        line = output.lines[at][:_LONGEST_LINE]
        if boxed and not output.framed[at].lstrip().startswith(_BORDER):
            break
        if not line.strip():
            if not boxed and len(message.lines) > 1:
                break
            fresh, quoting = True, False
        elif _TERRAFORM_PLACE.match(line[:READ]) or _TERRAFORM_QUOTE.match(line) or (quoting and line[0] in " │|"):
            message.around.append(line)
            quoting = True
        elif not boxed and (
            _NEW_ERROR.match(line) or output.kind(at) in (Kind.COMMAND, Kind.ECHO) or is_personal(line)
        ):
            break
        elif fresh or line[0] == " ":
            message.lines.append(line.strip())
            fresh = line[0] == " " and not fresh
        else:
            message.lines[-1] += " " + line.strip()
        message.end = at + 1
    return True


def _continues(output: Output, message: Message, at: int) -> bool:
    """Whether a line that is no frame says more of the same message."""
    head, line, kind = output.lines[message.at], output.lines[at], output.kind(at)
    body, last = untagged(line), message.lines[-1]
    if kind == Kind.NOTE or (head.lstrip().startswith("! [") and line.startswith("error: ")):  # git's rejected push
        return True
    if _YAML_PLACE.search(last, 0, READ) and not message.around and at == message.end:
        return Kind.PLAIN <= kind < Kind.LABELLED and not is_personal(line)
    if message.around and message.around[-1].endswith(" {") and line.startswith("  "):  # a Node error's fields
        return "[cause]" not in line
    tag, own_tag = TAG.match(head), TAG.match(line)
    if tag and own_tag and tag[0].strip() == own_tag[0].strip() and "info" not in tag[0].lower():
        separate = kind in (Kind.EXCEPTION, Kind.ECHO) or is_located(body.strip())
        return tag[0].lstrip().startswith(("npm", "E ")) or not (separate or message.around)
    opened = last.endswith((":", "：", ",", "{", "(")) and not message.around
    if (opened and " panicked at " in last) or (head.lstrip().startswith("--- FAIL") and indent(line) > indent(head)):
        return True
    if _BULLET.match(line) and (opened or any(map(_BULLET.match, message.lines[1:]))):
        return True
    if _is_title(message) and _explains(output, at):
        return True
    if kind >= Kind.LABELLED or kind in (Kind.WARNING, Kind.ECHO, Kind.HEALTHY):
        nested = indent(line) > indent(head) and message.kind != Kind.WARNING and not is_located(body.strip())
        if kind == Kind.ECHO:
            return opened and (nested or line.endswith(":"))
        return (
            kind >= Kind.LABELLED
            and not message.around
            and (nested or (opened and (len(last) < 40 or message.says < Says.WHY)))
        )
    if opened:
        return not is_personal(line) or indent(line) > indent(head)
    if indent(body) > indent(untagged(head)):
        return not message.around or message.kind != Kind.EXCEPTION
    if head.startswith("@ "):  # a banner, with its explanation below
        return at == message.end
    if message.around or at > message.end or kind in (Kind.TEST, Kind.SOURCE) or is_personal(line):
        return False
    if message.kind == Kind.WARNING and kind >= Kind.PHRASE and last.endswith("."):
        return False
    if message.kind == Kind.TEST or head.startswith("Msg "):
        return True
    if is_located(body.strip()):
        return False
    if _was_wrapped(output, at):
        return True
    if not _WORDS.search(body, 0, 80):
        return False
    wrapped = kind != Kind.LOCATED and not body.lstrip()[0].isupper() and len(last) > 55 and body.lstrip()[0].isalpha()
    return wrapped or (body.rstrip().endswith(".") and len(message.lines) < 4 and message.kind >= Kind.PHRASE)


def _is_title(message: Message) -> bool:
    return len(message.lines) == 1 and not message.around and bool(_TITLE.fullmatch(message.lines[0]))


def _explains(output: Output, at: int) -> bool:
    """Whether a line opens the paragraph that stands below a title such as `Error: Missing required argument`."""
    line = output.lines[at]
    if (
        output.lines[at - 1].strip()
        or not output.kind(at) >= Kind.PLAIN
        or output.kind(at) in (Kind.ECHO, Kind.WARNING)
    ):
        return False
    return line[0].isalpha() and line.count(" ") > 3 and not (_NEW_ERROR.match(line) or is_personal(line))


def _was_wrapped(output: Output, at: int) -> bool:
    """Whether the line before breaks off: at the edge of a console, or at a word that ends no sentence."""
    before = output.lines[at - 1]
    return len(before) in _CONSOLE_WIDTHS or (len(before) > 45 and bool(_OPEN_END.search(before[-12:])))


def _quotes_source(output: Output, at: int) -> bool:
    return untagged(output.line(at + 1)).lstrip().startswith("^")


def _grow(output: Output, message: Message) -> None:
    gap = 0
    for at in range(message.at + 1, min(len(output.lines), message.at + _FURTHEST)):
        line, kind = output.lines[at][:_LONGEST_LINE], output.kind(at)
        if kind == Kind.COMMAND or line.lstrip().startswith(FENCES) or _CHAINED.match(untagged(line)):
            break
        if kind == Kind.BLANK:
            # A blank line ends a message, unless it is unfinished or goes on indented. Rulers are passed over.
            gap += not line.strip()
            if gap > 1:
                break
            message.end += message.end == at and bool(line.strip())
            continue
        if "Traceback (most" in line:
            break
        if kind == Kind.FRAME or (kind < Kind.LABELLED and _quotes_source(output, at)):
            message.around.append(line)
        elif kind != Kind.ADVICE:
            if not _continues(output, message, at):
                break
            body = _LEAD_IN.sub("", untagged(line).strip())
            boilerplate = line.startswith("npm") and (kind == Kind.ECHO or _NPM_BOILERPLATE.match(body[:READ]))
            boilerplate = boilerplate or (kind == Kind.ECHO and body.endswith(":"))  # "1 error(s) occurred:"
            if len(message.lines) < _MOST_LINES and not boilerplate and body not in message.lines:
                message.lines.append(body)
        gap, message.end = 0, at + 1


def _chained_to_later(output: Output, message: Message) -> bool:
    at = message.end
    while at < min(len(output.lines), message.end + 10 * _FURTHEST) and output.kind(at) in (Kind.FRAME, Kind.BLANK):
        if _CHAINED.match(untagged(output.lines[at])):
            return True
        at += 1
    return bool(_CHAINED.match(untagged(output.line(at))))


def _heads_detail(echo: str) -> bool:
    return echo.startswith("npm") or _is_heading(echo)


def _is_heading(echo: str) -> bool:
    return echo.endswith("occurred:") or echo.strip().lower() == "error:"


def message_at(output: Output, at: int, kind: Kind | None = None) -> Message:
    """The message whose headline is the given line."""
    headline = _LEAD_IN.sub("", output.lines[at].strip()[:_LONGEST_LINE])
    message = Message(at, output.kind(at) if kind is None else kind, [headline], at + 1)
    if not _terraform(output, message) and (message.kind != Kind.ECHO or _heads_detail(headline)):
        _grow(output, message)
    message.lines[:1] = with_inline_json(message.lines[0]) or message.lines[:1]
    if message.kind == Kind.ECHO and _is_heading(headline) and message.says == Says.WHY:
        message.kind = Kind.LABELLED
    if message.kind >= Kind.LABELLED and output.has_chain:
        message.wrapper = _chained_to_later(output, message)
    message.survived = _RETRIED.shows_in(f"{headline[:READ]}\n{output.line(message.end)[:40]}".lower())
    return message


def noted_in(output: Output, at: int) -> Message | None:
    """An error that is only noted: in a comment beside the code that raises it, or after a compiler's "note:"."""
    line = output.lines[at][:READ]
    if output.kind(at) == Kind.NOTE and has_phrase(line.lower()):
        return Message(at, Kind.HINT, [line.strip()], at + 1)
    comment = _COMMENT.search(line)
    return Message(at, Kind.LOCATED, [line[comment.end() :].strip()], at + 1) if comment else None


def _from_folded(at: int, lines: list[str]) -> Message | None:
    inner = Output("\n".join(lines))
    found = messages_in(inner, FAILURE_WORDS.lines(inner.data)[-_FURTHEST:], unfold=False)
    best = max(found, key=lambda message: (not message.wrapper, message.kind), default=None)
    if best is None:
        return None
    around = [line for line in inner.lines if line.strip() not in best.lines]
    return Message(at, best.kind, best.lines, at + 1, around[-_FURTHEST:], survived=best.survived)


def _from_block(block: Block) -> Message:
    lines = [line[:_LONGEST_LINE] for line in block.lines]
    message = _from_folded(block.at, lines) if block.kind is None else None
    if message is None:
        message = Message(block.at, block.kind or Kind.TEST, [line.strip() for line in lines[:_MOST_LINES]], 0)
    message.end = block.at + 1 if block.test or block.at not in block.span else block.span.stop
    message.around += block.context
    message.test, message.structured = block.test, True
    return message


def messages_in(output: Output, suspects: Iterable[int], unfold: bool = True, least: Kind = Kind.ECHO) -> list[Message]:
    """The messages that start at any of the suspect lines, in order. A line is part of one message at most."""
    blocks, covered = blocks_in(output)
    starts = set(suspects) - covered
    for at in list(starts):
        if "Traceback (most" in output.lines[at] and (raised := output.raised_by(at)) is not None:
            starts.add(raised)
    messages: list[Message] = []
    done = 0
    for at in sorted(starts):
        if at < done:
            continue
        if unfold and (lines := unfolded(output.lines[at])) is not None:
            messages += filter(None, [_from_folded(at, lines)])
            continue
        kind = output.kind(at)
        if kind == Kind.LOCATED and output.lines[at].endswith(":") and output.kind(at + 1) >= Kind.PHRASE:
            continue  # "in function 'main':", in any language
        if (
            kind >= Kind.LOCATED
            or kind == Kind.WARNING
            or (kind == Kind.ECHO and (output.lines[at].startswith("npm ERR! code") or _is_heading(output.lines[at])))
        ):
            messages.append(message_at(output, at))
            # A weak headline does not swallow what may be the real one.
            done = messages[-1].end if kind != Kind.LOCATED else at
        elif kind >= least:
            messages.append(Message(at, kind, [output.lines[at].strip()[:_LONGEST_LINE]], at + 1))
    if blocks:  # the diff below an assertion is a part of it
        inside = {at for message in messages for at in range(message.at, message.end)}
        messages += [_from_block(block) for block in blocks if block.kind != Kind.LOCATED or block.at not in inside]
        messages.sort(key=lambda message: message.at)
    return messages
