"""Refuses a page that would take the parser too long, judged from its tags before it is parsed.

The parser's time is quadratic in the depth of nesting and in one tag's attributes. It also repeats each unclosed `<b>`
or `<font>` in every later block. The rules by which it closes elements are followed here only roughly.
"""

import re
from collections import defaultdict
from itertools import islice

from fixbase.kb.exceptions import LimitError

MAX_DEPTH = 1000
MAX_ATTRIBUTES = 1000
MAX_ELEMENTS = 250_000
_LEVELS_PER_ELEMENT = 50  # an element counts once more for every 50 ancestors, which the parser may search


def tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_VALUE = r"""=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
_ATTRIBUTE = re.compile(rf"[^\s/=]++(?:\s*+{_VALUE})?|{_VALUE}")
_MARKUP = re.compile(
    rf"<!--(?:-?>|.*?(?:--!?>|\Z))|<(/?)([a-zA-Z][^\s/>]*+)((?:[^>=]++|{_VALUE})*+)|<[!?/][^>]*+", re.DOTALL | re.ASCII
)
_RAW_ENDS = {
    name: re.compile(rf"</{name}[\s/>]", re.IGNORECASE) for name in tags("script style textarea title xmp iframe")
}
_VOID = tags("area base br col embed frame hr img input link meta param source track wbr")
_FORMATTING = tags("b big code em font i nobr s small strike strong tt u")
_ALIKE = {"dt": "dd", "th": "td", "thead": "tbody", "tfoot": "tbody"} | {f"h{level}": "h1" for level in range(2, 7)}
_TABLE_PARTS = tags("td tr tbody caption")
_SCOPES = tags("applet caption marquee object select table td template")
_ENDING_PARAGRAPHS = tags(
    "address article aside blockquote center dd details dir div dl fieldset figcaption figure footer form h1 header "
    "hgroup hr li listing main menu nav ol p pre search section summary ul"
)
_BLOCKS = _SCOPES | _TABLE_PARTS | _ENDING_PARAGRAPHS | tags("button noscript")
_ENDED_BY_THEIR_LIKE = _TABLE_PARTS | tags("dd li")
# The kinds of element past which the parser does not look for one to close. No tag has a space in its name.
_WALLS = {"a scope": _SCOPES | {"button"}, "a block": _BLOCKS, "a list": _BLOCKS - tags("address div p")}
_WALL_OF = (
    dict.fromkeys(_BLOCKS, "a scope")
    | dict.fromkeys(_TABLE_PARTS | {"table"}, "table")
    | dict.fromkeys(("dd", "li"), "a list")
    | dict.fromkeys(("form", "noscript"), "a block")
)


class _OpenElements:
    def __init__(self) -> None:
        self.stack: list[tuple[str, str]] = []  # names and attributes
        self.repeated: dict[tuple[str, str], None] = {}  # formatting that its block ended, and that the parser reopens
        self._depths: defaultdict[str, list[int]] = defaultdict(list)

    def open(self, name: str, attributes: str) -> None:
        if name in _ENDED_BY_THEIR_LIKE or (name in ("a", "option") and self.innermost(name) == len(self.stack) - 1):
            self.close(name)
        if name in _ENDING_PARAGRAPHS:
            self.close("p")
        if name in _VOID or (name in _TABLE_PARTS and self.innermost("table") < 0):
            return
        for kind in _kinds(name):
            self._depths[kind].append(len(self.stack))
        self.stack.append((name, attributes))

    def close(self, name: str) -> None:
        depth, wall = self.innermost(name), _WALL_OF.get(name, "a block")
        if name in _FORMATTING and depth < 0:
            self.repeated.pop(next((each for each in reversed(self.repeated) if each[0] == name), ("", "")), None)
        if depth < 0 or depth < self.innermost(wall) or name in ("html", "head", "body"):
            return
        ends_cell = self.innermost("td") >= depth
        while len(self.stack) > depth:
            inner = self.stack.pop()
            for kind in _kinds(inner[0]):
                self._depths[kind].pop()
            if inner[0] in _FORMATTING and len(self.stack) > depth and not ends_cell:
                self.repeated[inner] = None

    def innermost(self, kind: str) -> int:
        depths = self._depths.get(kind)
        return depths[-1] if depths else -1


def _kinds(name: str) -> list[str]:
    return [name, *(kind for kind, names in _WALLS.items() if name in names)] if name in _BLOCKS else [name]


def check_weight(content: str) -> None:
    elements = _OpenElements()
    position = weight = 0
    while found := _MARKUP.search(content, position):
        position, name, attributes = found.end(), (found[2] or "").lower(), found[3]
        name = _ALIKE.get(name, name)
        drawing = max(elements.innermost("svg"), elements.innermost("math"))
        weight += len(elements.repeated)
        depth = len(elements.stack)
        if found[1]:
            elements.close(name)
        elif name in _RAW_ENDS and drawing < 0:
            end = _RAW_ENDS[name].search(content, position)
            position = end.end() if end else len(content)
        elif name and not (
            drawing > elements.innermost("a block") and attributes.endswith("/") and name not in _BLOCKS
        ):
            elements.open(name, attributes)
        if not found[1] or len(elements.stack) == depth:  # an end tag that closes nothing has the parser search too
            weight += 1 + depth // _LEVELS_PER_ELEMENT
        if len(elements.stack) > MAX_DEPTH:
            raise too_much(f"its elements nest more than {MAX_DEPTH:,} deep")
        if weight > MAX_ELEMENTS:
            raise too_much(f"it is over the limit of {MAX_ELEMENTS:,} elements, of which deep ones count as several")
        if (
            name
            and len(attributes) > MAX_ATTRIBUTES
            and any(islice(_ATTRIBUTE.finditer(attributes), MAX_ATTRIBUTES, None))
        ):
            raise too_much(f"an element is over the limit of {MAX_ATTRIBUTES:,} attributes")


def too_much(fault: str) -> LimitError:
    return LimitError(f"{fault}; save the page as text instead")
