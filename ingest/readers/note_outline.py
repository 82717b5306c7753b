"""A Markdown page as a tree of sections, each with the part that its heading gives it: error, cause, fix."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal

from fixbase.kb.exceptions import LimitError
from fixbase.kb.text.strings import fence_for

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

Role = Literal["problem", "error", "cause", "fix", "sequel"]

# A question mark here marks a vague word: it heads sections in all kinds of pages, so it proves nothing by itself.
_ROLE_WORDS: dict[Role, str] = {
    "problem": """problem, problems, problem description, problem statement, issue, issue description, symptom,
        symptoms, question, q, what happened, what you see, steps to reproduce, description?, impact?, environment?,
        问题, 问题描述, 现象, 症状, 問題, 事象, 質問, проблема, симптомы, вопрос, frage,
        problème, symptôme, symptômes, problema, síntoma, síntomas, sintoma, pregunta, pergunta""",
    "error": """error, error message, error messages, error output, error log, error text, exception, stack trace,
        traceback, errors?, message?, output?, log?, logs?, 错误, 错误信息, 报错, 报错信息, エラー, エラーメッセージ,
        ошибка, текст ошибки, fehler, fehlermeldung, erreur, message d'erreur, mensaje de error, erro""",
    "cause": """cause, causes, root cause, possible cause, possible causes, likely cause, common causes, diagnosis,
        why it happens, why this happens, reason?, why?, explanation?, meaning?, analysis?,
        原因, 原因分析, причина, ursache, causa""",
    "fix": """fix, quick fix, how to fix, how to fix it, how to resolve, solution, solutions, possible solution,
        possible solutions, resolution, resolution steps, steps to resolve, steps to fix, workaround, workarounds,
        work-around, remedy, remediation, mitigation, what to do, recommended action, answer, fixes?, recovery?,
        action?, a?, 解决, 解决方案, 解决方法, 解决办法, 回答, 答案, 解決策, 解決方法, 対処, 対処法, 対処方法,
        решение, ответ, lösung, abhilfe, antwort, résolution, correctif, réponse, solución, respuesta, solução,
        resposta, soluzione""",
    "sequel": """verification, verify, validation, prevention, rollback, notes, note, see also, references, related,
        related articles, more information, further reading, escalation, links""",
}
_WORDS = [(word.strip(), role) for role, words in _ROLE_WORDS.items() for word in words.split(",")]
_ROLES = {word.rstrip("?"): role for word, role in _WORDS}
_VAGUE = {word.rstrip("?") for word, _ in _WORDS if word.endswith("?")}
_SUMMARY = re.compile(r"\s*+(?:<details[^<>]*+>\s*+)?<summary>(.*)</summary>\s*+")
_TAG = re.compile(r"</?(?:b|strong|em|code|h\d)>")
_FENCE = re.compile(r"[ \t]*+(`{3,}+(?=[^`]*+$)|~{3,}+)")
_FENCE_INDENT = re.compile(r"^[ \t]++(?=```|~~~)", re.MULTILINE)
_HEADING_START = re.compile(r"^( {0,3}#{1,6})[\xa0\u202f]", re.MULTILINE)
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\([^()]*+\)")
_BOLD_LABEL = re.compile(r"(?:[-*] )?(?:\*\*|__)([^*_]{1,40})(?:\*\*|__)([:：]?)(.*)")
_PLAIN_LABEL = re.compile(r"(\w[\w '-]{0,30})([:：])(.*)")
_DECORATION = re.compile(r"^[\W\d_]+|(?<![\W\d_])[\W\d_]+$")
_QUALIFIER = re.compile(r"[:：(/]| [-–—] | (?:and|&) (?=\S+$)")
_ANCHOR = re.compile(r"\{#([\w=-]{1,100})\}$")
LABEL_LEVEL = 7
_MAX_HEADING_CHARS = 500
_MAX_LINES = 500_000
_MAX_SECTIONS = 50_000


@dataclass(eq=False)
class Section:
    level: int
    heading: str
    role: Role | None = None
    vague: bool = False
    detail: str = ""  # what the heading says after the word that gave the role
    lines: list[str] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)
    label_line: str = ""  # as written, for a section that a label such as "**Fix:**" opens
    anchor: str = ""  # what follows the # in a link to its heading
    start: int = 0  # the number of its first line

    @property
    def own_text(self) -> str:
        return _trimmed(self.lines)

    @cached_property
    def text(self) -> str:
        return paragraphs(self.own_text, *(child.with_heading for child in self.children))

    @property
    def with_heading(self) -> str:
        if self.label_line:
            return _trimmed([self.label_line, *self.lines[1:]])
        return paragraphs(f"**{self.heading}**", self.text)

    @cached_property
    def holds_fix(self) -> bool:
        return self.role == "fix" or any(child.holds_fix for child in self.children)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text.strip())


def outline(markdown: str) -> Section:
    """The root of the page's sections. Comments are left out."""
    if markdown.count("\n") > _MAX_LINES:
        raise LimitError(f"a note may have up to {_MAX_LINES:,} lines; split it")
    root = Section(0, "")
    path, sections = [root], 0
    anchors: Counter[str] = Counter()
    for number, item in _lines_and_headings(markdown):
        if isinstance(item, str):
            path[-1].lines.append(item)
            continue
        if (sections := sections + 1) > _MAX_SECTIONS:
            raise LimitError(f"a note may have up to {_MAX_SECTIONS:,} headings; split it")
        item.start = number
        if (anchor := item.anchor) and "=" not in anchor:  # the headings of a PDF share "page=3"
            item.anchor += f"-{anchors[anchor]}" if anchors[anchor] else ""
            anchors[anchor] += 1
        while path[-1].level >= item.level:
            path.pop()
        path[-1].children.append(item)
        path.append(item)
    return root


def split_at_code(markdown: str) -> list[tuple[str, str | None]]:
    """Stretches of prose and fenced blocks, each as written and, for a block, with its content."""
    if "```" not in markdown and "~~~" not in markdown:
        return [(markdown, None)]
    lines, position = markdown.split("\n"), 0
    stretches: list[tuple[str, str | None]] = []
    for token, start, end in _blocks(markdown):
        if token.type == "fence":
            stretches += [("\n".join(lines[position:start]), None)] if start > position else []
            stretches.append(("\n".join(lines[start:end]), _content(lines[start:end])))
            position = end
    return stretches + ([("\n".join(lines[position:]), None)] if position < len(lines) else [])


def fenced(code: str, language: str = "") -> str:
    fence = fence_for(code)
    return f"{fence}{language}\n{code}\n{fence}"


def without_links(markdown: str) -> str:
    return _LINK.sub(r"\1", markdown)


@cache
def _parser() -> "MarkdownIt":
    """Without lists, quotes and indented code, so that a badly indented fence or one inside HTML still holds."""
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import html_block

    def comment(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
        at = state.bMarks[start] + state.tShift[start]
        is_closed = state.src.startswith("<!--", at) and at < state.env["last comment end"]
        return is_closed and state.sCount[start] < 4 and html_block(state, start, end, silent)

    parser = MarkdownIt("zero", {"html": True}).enable(["fence", "heading", "lheading"])
    parser.block.ruler.before("heading", "comment", comment, {"alt": ["paragraph"]})
    return parser


def _blocks(markdown: str) -> Iterator[tuple["Token", int, int]]:
    """Each block, with its first line and the line after its last. The text of a heading follows as a block."""
    parser, tokens = _parser(), list["Token"]()
    source = _HEADING_START.sub(r"\1 ", _FENCE_INDENT.sub("", markdown))
    parser.block.parse(source, parser, {"last comment end": source.rfind("-->")}, tokens)
    return ((token, token.map[0], token.map[1]) for token in tokens if token.map)


def _lines_and_headings(markdown: str) -> Iterator[tuple[int, str | Section]]:
    lines, position = markdown.split("\n"), 0
    blocks = _blocks(markdown)
    for token, start, end in blocks:
        found: list[str | Section] = []
        if token.type == "fence":
            found += lines[start:end]
        elif token.type == "html_block":
            found += [after] if (after := lines[end - 1].partition("-->")[2]).strip() else []
        elif token.type == "heading_open" and _is_heading(token, lines[start:end]):
            found.append(_section(int(token.tag[1]), _as_typed(next(blocks)[0].content)))
        else:
            continue
        yield from _prose(lines, position, start)
        yield from ((start, item) for item in found)
        position = end
    yield from _prose(lines, position, len(lines))


def _is_heading(token: "Token", lines: list[str]) -> bool:
    """False for a comment in indented code, and for a paragraph that a rule follows."""
    if len(lines[0]) >= _MAX_HEADING_CHARS or not lines[0].strip("# "):
        return False
    if token.markup.startswith("#"):
        return not lines[0].startswith(("    ", "\t"))
    return len(lines) == 2 and bool(lines[0][0].strip()) and lines[1].startswith(3 * token.markup)


def _prose(lines: list[str], start: int, end: int) -> Iterator[tuple[int, str | Section]]:
    for number in range(start, end):
        if lines[number].strip() not in ("<details>", "</details>"):
            yield number, _opened_by(lines[number]) or lines[number]


def _trimmed(lines: list[str]) -> str:
    return "\n".join(lines).strip("\n").rstrip().removesuffix("\n\n---").rstrip()


def _content(block: list[str]) -> str:
    indent = block[0][: len(block[0]) - len(block[0].lstrip())]
    inner = block[1:-1] if _FENCE.match(block[-1]) else block[1:]
    return "\n".join(line.removeprefix(indent) for line in inner)


def _opened_by(written: str) -> Section | None:
    """The section that a `<summary>` or a label such as `**Fix:**` opens."""
    line = _as_typed(written)
    if len(line) < _MAX_HEADING_CHARS and (match := _SUMMARY.fullmatch(line)):
        summary = _section(LABEL_LEVEL - 1, _TAG.sub("", match[1]))
        summary.anchor = ""
        return summary
    bold = _BOLD_LABEL.match(line)
    if not (match := bold or _PLAIN_LABEL.match(line)):
        return None
    label, rest = match[1].strip(), match[3].strip()
    role = role_of(label)
    if role in (None, "sequel") or (rest and not (match[2] or label.endswith((":", "：")))):
        return None
    if role == "error" and rest and not bold:
        return None  # the message itself, as in "Error: no such file"
    return Section(LABEL_LEVEL, label.rstrip(":："), role, is_vague(label), lines=[rest], label_line=written)


def _section(level: int, text: str) -> Section:
    heading = _ANCHOR.sub("", text.strip()).strip()
    if heading.startswith("**") and heading.endswith("**"):
        heading = heading.strip("*")
    word, *detail = _QUALIFIER.split(heading, maxsplit=1)
    role = role_of(word)
    anchor = given[1] if (given := _ANCHOR.search(text.strip())) else _slug(heading)
    return Section(level, heading, role, is_vague(word), "".join(detail).strip(" )") if role else "", anchor=anchor)


def _slug(heading: str) -> str:
    """The anchor that GitHub and GitLab give a heading: "Disk `full`?" gives "disk-full"."""
    return re.sub(r"[^\w -]", "", without_links(heading).lower()).strip().replace(" ", "-")


def role_of(heading: str) -> Role | None:
    role = _ROLES.get(_bare(heading))
    return None if role == "error" and re.search(r"\d\d", heading) else role  # "Error 502" names one error


def is_vague(heading: str) -> bool:
    return _bare(heading) in _VAGUE


def _as_typed(text: str) -> str:
    """Text copied from a page has no-break spaces, and macOS may keep accents apart from their letters."""
    if text.isascii():
        return text
    # Composing takes quadratic time on a long run of accents.
    start = unicodedata.normalize("NFC", text[:_MAX_HEADING_CHARS])
    return start.replace("\xa0", " ").replace("\u202f", " ") + text[_MAX_HEADING_CHARS:]


def _bare(heading: str) -> str:
    return _DECORATION.sub("", _as_typed(heading)).casefold().removeprefix("the ")
