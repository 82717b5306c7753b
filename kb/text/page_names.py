"""The names by which an alert can point at a team's record: the alert's own, and those of the record's page."""

import re
from urllib.parse import unquote_plus, urlsplit

from fixbase.kb.records import Record

_WORD = re.compile(r"[A-Z]{2,}+(?![a-z])|[A-Z]+(?=[A-Z][a-z])|[A-Z]?[a-z]++|[A-Z]|\d++|[^\W\d_A-Za-z]++")
_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z\d]*+(?:[_.:-][A-Za-z\d]++)*+")
_HEADING = re.compile(
    r"^\*\*([^\n*]{4,120})\*\*$|^\W{0,4}alert(?: ?name)?\W{0,2}: \W{0,3}(\w{6,120})\W*+$", re.I | re.M
)
_LABEL = re.compile(r"^(?:alert(?: ?name)?|runbook|playbook)\b[\s:-]*+|[\s:-]++(?:alert|runbook|playbook)$", re.I)
_SUFFIX = re.compile(r"\.(?:mdx?|markdown|rst|adoc|asciidoc|html?|docx|pdf|txt)$", re.IGNORECASE)
_WIKI_PAGE = re.compile(r"(?:/pages/(?:edit-v2/)?|[?&]pageId=)(\d++)")
_FOLDERS_PAGE = ("readme", "index", "")
_MAX_HEADINGS = 50


def key_of(name: str) -> str:
    """ "KubeletDown", "kubelet-down" and "Kubelet down" all give "kubeletdown"."""
    return "".join(filter(str.isalnum, name[:300].casefold()))[:150]


def words_of(name: str) -> list[str]:
    """ "HAProxyHighCPU" gives HA, Proxy, High and CPU."""
    return _WORD.findall(name)


def is_identifier(text: str) -> bool:
    """Whether it is several words written as one, as alerts are named."""
    return bool(_IDENTIFIER.fullmatch(text)) and sum(map(str.isalpha, words_of(text))) > 1


def segments_of(path: str) -> list[str]:
    """ "db/Disk-Full.md" and "db/diskfull/index.html" both give ["db", "diskfull"]."""
    keys = [key_of(_SUFFIX.sub("", unquote_plus(part))) for part in path.split("/") if part]
    return keys[:-1] if len(keys) > 1 and keys[-1] in _FOLDERS_PAGE else keys


def page_name(path: str) -> str:
    """From "db/Disk-Full.md" comes "Disk-Full", and from "db/README.md" comes "db"."""
    *folders, name = _SUFFIX.sub("", path).split("/")
    return folders[-1] if folders and key_of(name) in _FOLDERS_PAGE else name


def address_key(url: str) -> str:
    """Equal for two links to one page. A wiki's page is known by its number, as its title may change."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    if number := _WIKI_PAGE.search(url):
        return f"{parts.hostname}:{number[1]}"
    return f"{parts.hostname}/{'/'.join(segments_of(parts.path))}?{key_of(parts.query)}"[-150:]


def names_of(record: Record) -> list[list[str]]:
    """The keys of the alerts that it may answer, the surest first: `alerts`, its title, its file, a heading in it."""
    given = [key_of(name) for name in record.alerts]
    if not record.team:
        return [given]
    text = "\n".join([record.problem, *(solution.text for solution in record.solutions)])
    headings = [bold or labelled for bold, labelled in _HEADING.findall(text)[:_MAX_HEADINGS]]
    titles = {record.title, record.title.partition(": ")[2], record.title.rpartition(": ")[2]}
    file = _SUFFIX.sub("", (record.path or "").rpartition("/")[2])
    return [
        given,
        _keys(titles),
        _keys({file}),
        _keys({it for it in headings if is_identifier(it.strip("`")) or it.count(" ") > 1}),
    ]


def page_labels(record: Record) -> set[tuple[str, str]]:
    labels = {("alert", key) for keys in names_of(record) for key in keys if key}
    if record.team:
        labels |= {("page", key) for key in segments_of(record.path or "")[-1:]}
        labels |= {("page", address_key(record.url))} if record.url else set()
    return labels


def _keys(names: set[str]) -> list[str]:
    """One word, such as "Redis", names a subject and no alert."""
    bare = {variant for name in names for variant in (name, _LABEL.sub("", name))}
    return [key_of(name) for name in bare if len(words_of(name[:300])) > 1]
