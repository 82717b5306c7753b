"""Makes a page's links work away from the page."""

import posixpath
import re
from urllib.parse import quote, unquote, urljoin

from fixbase.ingest.readers.note_outline import split_at_code

_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n^]{1,200})\]: ++<?([^\s<>]++)>?(?: ++[\"'(].*)?$\n?", re.MULTILINE)
_LINK = re.compile(
    r"""(?P<code>(?<!`)(`{1,3}+)[^`]{1,1000}+\2)
    | (?<![\w\]\\])(?P<image>!)?\[(?P<label>(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,300}+)\]
      (?: \(\s*+<?(?P<target>(?:[^\s()<>]|\([^\s()]{0,200}\)){1,1000}+)>?(?:[ ]"[^"\n]{0,200}")?\s*+\)
        | \[(?P<name>[^\[\]\n]{0,200})\] | (?![:(]) )""",
    re.VERBOSE,
)
_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*+:|//", re.IGNORECASE)


class Links:
    """Resolves one page's links. `path` is relative to its source, and `address` is its URL, if known."""

    def __init__(self, markdown: str, path: str, address: str | None) -> None:
        self._path, self._address = path, address
        prose = (text for text, code in split_at_code(markdown) if code is None) if "]: " in markdown else ()
        self._defined = {name.lower(): target for text in prose for name, target in _DEFINITION.findall(text)}

    def resolved(self, markdown: str) -> str:
        """With no address, `[setup](../db/setup.md)` becomes "setup (`db/setup.md`)", which the portal links."""
        if "](" not in markdown and not self._defined:
            return markdown
        stretches = split_at_code(markdown)
        return "\n".join(_LINK.sub(self._link, text) if code is None else text for text, code in stretches)

    def _link(self, link: re.Match[str]) -> str:
        if link["code"] or (link["target"] and _ABSOLUTE.match(link["target"])):
            return link[0]
        label, image = link["label"], link["image"] or ""
        if not (target := link["target"] or self._defined.get((link["name"] or label).lower())):
            return link[0]
        if url := target if _ABSOLUTE.match(target) else self._url(target):
            return f"{image}[{label}]({url})"
        file = unquote(target.partition("#")[0].partition("?")[0])
        if image or not file or "`" in file:
            return label
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self._path), file)).lstrip("/")
        return f"`{path}`" if label.strip("`") in (target, file, path, "") else f"{label} (`{path}`)"

    def _url(self, target: str) -> str | None:
        if not self._address:
            return None
        root = self._address.removesuffix(quote(self._path))
        try:  # in a repository, a leading slash means its top folder
            is_in_source = target.startswith("/") and root != self._address and "." in posixpath.basename(target)
            return urljoin(root, target[1:]) if is_in_source else urljoin(self._address, target)
        except ValueError:
            return None


def is_only_definitions(markdown: str) -> bool:
    """Lines such as `[name]: https://...` show nothing."""
    return not _DEFINITION.sub("", markdown).strip()
