"""Takes MDX components and Hugo shortcodes out of a page, and keeps what they show."""

import re
from collections.abc import Callable

from fixbase.ingest.readers.note_outline import split_at_code

_SIGNS = re.compile(r"\{\{[<%]|\{/\*|</[A-Z]|/>|^:::|^(?:import|export) ", re.MULTILINE)
_CODE_SPAN = r"(?P<code>(?<!`)`[^`\n]{1,500}+`)"
_SHORTCODE = re.compile(rf"{_CODE_SPAN}|\{{\{{[<%] *+(?P<name>/?[\w./-]++)(?P<given>[^{{}}]{{0,1000}}?)[>%]\}}\}}")
_HIGHLIGHT = re.compile(r"^( *+)\{\{[<%] *+(?:highlight ++(\w++)[^{}\n]*+|/ ?highlight[ >%]*+)\}\} *+$", re.MULTILINE)
_COMPONENT = re.compile(
    rf"{_CODE_SPAN}|\{{/\*[^{{}}]{{0,2000}}\*/\}}|(?:^ ++)?<(?P<closing>/)?(?P<name>[A-Z][a-z][\w.]*+)"
    r"""(?P<given>(?:\s++[\w-]++(?:=(?:"[^"]*+"|'[^']*+'|\{(?:[^{}]|\{[^{}]*+\})*+\}))?)*+)\s*+(?P<empty>/)?>""",
    re.MULTILINE,
)
_IMPORT = re.compile(r"^import [\w{}*, \n]{1,500} from ['\"][^'\"\n]++['\"];? *+$", re.MULTILINE)
_EXPORT = re.compile(r"^export (?:const|default|function) .*+(?:\n.++)*+", re.MULTILINE)
_ADMONITION = re.compile(r"^ *+:{3,}+ ?\{?([a-z]*+)\}?[ \[]?([^\]\n]*+)\]? *+$", re.MULTILINE)
_LABEL = re.compile(r"""\b(?:label|title|name|tabname|header|text|summary|caption)=["']([^"'\n]++)["']""", re.I)
_FIRST_VALUE = re.compile(r"""\s*+(?:\w++=)?["'`]?([^"'`\s]++)""")
_CALLOUTS = ("note", "warning", "caution", "danger", "tip", "info", "important")
_SAYS_A_WORD = ("glossary_tooltip", "param", "heading")


def plain_markdown(text: str, *, is_mdx: bool) -> str:
    """`<TabItem label="macOS">` and `{{< tab name="macOS" >}}` both become "**macOS**". Code is left as it is."""
    if not _SIGNS.search(text):
        return text
    if "highlight" in text:
        text = _outside_code(text, _HIGHLIGHT, lambda tag: f"{tag[1]}```{tag[2] or ''}")
    closed = set(re.findall(r"</([A-Z][\w.]*+)>", text))

    def component(tag: re.Match[str]) -> str:
        # Plain Markdown has placeholders such as <Hostname>, and quotes XML.
        if tag["code"] or (tag["name"] and not (tag["empty"] or tag["name"] in closed)):
            return tag[0]
        return "" if tag["closing"] or not tag["name"] else _shown(tag["name"], tag["given"])

    if is_mdx or _IMPORT.search(text):
        text = _outside_code(_outside_code(text, _IMPORT, lambda _: ""), _EXPORT, lambda _: "")
        text = _outside_code(text, _COMPONENT, component)
    return _outside_code(_outside_code(text, _SHORTCODE, _shortcode), _ADMONITION, _admonition)


def _outside_code(text: str, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str]) -> str:
    return "\n".join(pattern.sub(replacement, part) if code is None else part for part, code in split_at_code(text))


def _shortcode(tag: re.Match[str]) -> str:
    if tag["code"]:
        return tag[0]
    first, label = _FIRST_VALUE.match(tag["given"]), _LABEL.search(tag["given"])
    if tag["name"] in ("ref", "relref"):
        return first[1] if first else ""
    if tag["name"] in _SAYS_A_WORD:
        return label[1] if label else first[1] if first else ""
    if tag["name"] in ("tab", "details", "expand") and (title := re.match(r'\s*+"([^"]++)"', tag["given"])):
        return f"\n**{title[1]}**\n"
    return "" if tag["name"].startswith("/") else _shown(tag["name"], tag["given"])


def _shown(name: str, given: str) -> str:
    if name.lower() in ("tabs", "tabpane"):
        return ""
    if label := _LABEL.search(given):
        return f"\n**{label[1]}**\n"
    return f"**{name.capitalize()}:** " if name.lower() in _CALLOUTS else ""


def _admonition(line: re.Match[str]) -> str:
    """From `:::warning Mind the gap` comes "**Warning: Mind the gap**"."""
    kind, title = line[1].capitalize(), line[2].strip()
    return f"**{kind}{': ' if title else ''}{title}**" if kind else ""
