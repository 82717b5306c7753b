"""Markdown as people write it to Markdown that renders safely with raw HTML switched off."""

import re
from functools import partial

from fixbase.ingest.normalise import markdown_writer
from fixbase.ingest.normalise.blocks import Block, split_blocks
from fixbase.ingest.normalise.from_html import html_to_markdown

_NEEDS_WORK = re.compile(r"<|__|\]\((?!https?://)|\]: ")
_SPAN = r"(?<![`\\])(?P<ticks>`{1,3}+)(?!`)(?s:.{1,1000}?)(?<!`)(?P=ticks)(?!`)"
_INLINE = re.compile(
    _SPAN
    + r"""| \\. | <https?://[^\s<>]*+> | <[\w.+-]{1,64}@[\w.-]{1,200}>
    | (?P<image>!)?\[(?P<label>(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,300}+)\]
      \((?!https?://)<?(?P<target>(?:[^\s()<>]|\([^\s()]{0,200}\)){0,1000}+)>?(?:[ ]"[^"\n]{0,200}")?\)
    | (?P<name>^[ ]{0,3}\[[^\[\]\n]{1,100}\]:[ ]+)(?P<definition>(?:/|\.\.?/|javascript:|data:)\S*+)[ ]*$
    | https?://[^\s<>]++
    | (?P<html><(?P<tag>a|b|i|em|strong|code|kbd|tt|sub|sup|del)(?:[ ][^<>]{0,500})?>[^\n]{0,500}?</(?P=tag)>
      | <img[ ][^<>]{0,1000}>)
    | (?P<line_break><br[ ]?/?>\n?(?![ ]))
    | (?P<word>(?<!\w)__[a-z][a-z0-9_]{0,40}__(?!\w)(?:\.py|\(\))?
      | (?:(?<![\w:.])[\w:.]{1,60}+)?<[A-Za-z/?](?:[^<>`\n]|<[^<>`\n]{0,100}>){0,200}+>)""",
    re.X | re.M,
)
_WRAPPER = re.compile(
    r"^ *(?:</?(?:details|summary|div|p|center)(?: [^<>]{0,200})?> *)+|(?:</(?:details|summary|div|p)>){1,10}+ *$",
    re.M,
)
_HTML_BLOCK = re.compile(
    r"(?:^ {0,3}|(?<=>))<(?:(pre|table|blockquote|[uo]l)[ >])|<!--|^ *(?:```|~~~)|`[^`\n]{1,300}`", re.M
)


def tidy_markdown(text: str, base: str | None) -> list[Block]:
    if "<" in text:
        text = _convert_html_blocks(text, base)
    has_wrappers = "</details>" in text or "</div>" in text or "</p>" in text
    blocks = []
    for block in split_blocks(text):
        holds_code = block.kind == "code" or (block.kind == "quote" and ("```" in block.text or ">     " in block.text))
        if not holds_code and _NEEDS_WORK.search(block.text):
            prose = _WRAPPER.sub("", block.text) if has_wrappers else block.text
            block = Block(block.kind, _INLINE.sub(partial(_inline, base=base), prose).strip("\n"))
        if block.text.strip():
            blocks.append(block)
    return blocks


def _convert_html_blocks(text: str, base: str | None) -> str:
    """Drops comments, which issue templates are full of, and converts HTML that spans paragraphs."""
    parts: list[str] = []
    never_closed: set[str] = set()
    copied = position = 0
    while found := _HTML_BLOCK.search(text, position):
        opening, position = found[0].strip(), found.end()
        is_fence = opening in ("```", "~~~")
        if opening[0] == "`" and not is_fence:
            continue
        closer = opening if is_fence else f"</{found[1]}>" if found[1] else "-->"
        if closer in never_closed or (not is_fence and _is_indented(text, found.start())):
            continue
        end = text.find(closer, position)
        if end < 0:
            if is_fence:
                break
            never_closed.add(closer)
            continue
        position = end + len(closer)
        if not is_fence:
            converted = f"\n\n{html_to_markdown(text[found.start() : position], base)}\n\n" if found[1] else ""
            parts += [text[copied : found.start()], markdown_writer.rendered(converted)]
            copied = position
    return "".join([*parts, text[copied:]])


def _is_indented(text: str, position: int) -> bool:
    line = text[max(0, position - 500) : position].rpartition("\n")[2]
    return line.startswith(("    ", "\t", ">"))


def _inline(match: re.Match[str], base: str | None) -> str:
    if match["word"]:
        return markdown_writer.as_code_word(match["word"], markdown_writer.beside_backtick(match))
    if match["html"]:
        return html_to_markdown(match["html"], base)
    if match["line_break"]:
        return " " if "|" in match.string[:1] else markdown_writer.LINE_BREAK
    if match["name"]:
        target = markdown_writer.web_url(match["definition"], base)
        return match["name"] + target if target else ""
    if match["target"] is None:
        return match[0]
    if not re.search(r"[/#:.]", match["target"]):  # handlers[0](event) is no link
        return match[0].replace("](", f"]{markdown_writer.ESCAPE}(")
    return markdown_writer.link(match["label"], match["target"], base, image=bool(match["image"]))
