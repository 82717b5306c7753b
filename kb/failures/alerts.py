"""Recognises an alert in a paste: a webhook of Alertmanager, Grafana or PagerDuty, or their message in a chat."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import orjson

from fixbase.kb.text.page_names import is_identifier, words_of

MAX_WEBHOOK_CHARS = 4 * 1024 * 1024

_MAX_MESSAGE_CHARS = 40_000  # Slack's limit
_MAX_TEXT_CHARS = 1500
_MAX_NAME_CHARS = 200
_MAX_LINKS = 10
_OPENING_LINES = 4  # a message copied from a chat starts with the bot's name and the time
_WEBHOOK_KEYS = re.compile(r'"(?:labels|ruleName|event_type|event_action|incident)"')
_STATE = re.compile(
    r"\[(?P<state>FIRING|RESOLVED|Firing|Resolved|Alerting|No Data)(?:: ?\d++)?(?:, ?RESOLVED: ?\d++)?\]"
    r"\W*+(?P<title>.*)"
)
_INCIDENT = re.compile(
    r"\W*+(?::\w++:\W*+)?(?:(?P<state>Triggered|Acknowledged|Escalated|Resolved)\W*+(?:incident )?#?\d++"
    r"|(?:PagerDuty\W*+)?Incident #\d++(?: (?:was )?(?P<verb>triggered|acknowledged|resolved))?(?=:)"
    r"|ALRT #\d++ on [^:]{1,80}|PagerDuty(?: ALERT)?\](?: #\d++)?)[\s:*\])-]++(?P<title>.+)"
)
_INCIDENT_LINK = re.compile(r"\W*+(?:#\d++\W++)?(?P<title>.+?) \(https://[\w.-]*pagerduty\.com/incidents/")
_FIELD = re.compile(r"[\s•*_`>-]*+(?P<name>[A-Za-z][\w ]{0,30}?)[*_`]*+(?: ?=|:(?!//))[\s*_`\"]*+(?P<value>.*)")
_URL = re.compile(r"https?://[^\s<>|\"'`()\[\]]++")
_RUNBOOK = re.compile(r"run_?book|play_?book", re.IGNORECASE)
_TEXT_FIELDS = ("summary", "title", "description", "message", "alert", "details", "error")
_GROUPS = re.compile(r"\s*+\(([^()]*+)\)\s*+$")
_LINK_NOTE = re.compile(r" ?\(?https?://\S++")


@dataclass(frozen=True)
class Alert:
    name: str
    text: str = ""  # its summary and description
    links: tuple[str, ...] = ()  # those that may lead to its runbook, the likeliest first
    other_names: tuple[str, ...] = ()  # a chat message does not say where the name ends
    is_firing: bool = True
    identity: str = ""  # equal when its sender repeats it

    def as_webhook(self) -> str:
        """Text that `alerts_in` reads as this alert alone."""
        fields = {"text": self.text, "links": self.links, "other_names": self.other_names}
        return orjson.dumps({"alerts": [{"labels": {"alertname": self.name}, "parsed": fields}]}).decode()


def alerts_in(paste: str) -> list[Alert]:
    """The alerts of a webhook, or the one of a chat message. None in a log that merely mentions one."""
    start = paste[:200].lstrip("\ufeff \t\r\n`")
    if start.startswith(("{", "[{", "[\n", "[ ")) and len(paste) <= MAX_WEBHOOK_CHARS and _WEBHOOK_KEYS.search(paste):
        try:
            return alerts_in_webhook(orjson.loads(paste.strip("\ufeff \t\r\n`"))) or []
        except orjson.JSONDecodeError:
            return []
    alert = _in_message(paste) if len(paste) <= _MAX_MESSAGE_CHARS else None
    return [alert] if alert else []


def alerts_in_webhook(body: Any) -> list[Alert] | None:
    """None if it is no webhook of these services. Their other events, such as a test, hold no alert."""
    top = _object(body)
    listed = body if isinstance(body, list) else top.get("alerts")
    if isinstance(listed, list) and all(isinstance(_object(each).get("labels"), dict) for each in listed):
        return [alert for each in listed if (alert := _prometheus(each, top)).name]
    if name := _text(top.get("ruleName")):  # Grafana before version 8
        alert = _from_fields(name, _object(top.get("tags")) | {"message": top.get("message")})
        return [replace(alert, is_firing=top.get("state") not in ("ok", "paused", "pending"))]
    if "event_action" in top:  # what a monitor sends to PagerDuty
        payload, links = _object(top.get("payload")), [_object(it).get("href") for it in _list(top.get("links"))]
        details = _object(payload.get("custom_details")) | {"links": " ".join(map(_text, links))}
        return _incident({"title": payload.get("summary")}, details, top["event_action"] == "trigger")
    if kind := _text(_object(top.get("event")).get("event_type")):  # PagerDuty, version 3
        data = _object(top["event"].get("data"))
        return _incident(data, {}, kind in ("incident.triggered", "incident.reopened"))
    messages = [each for each in map(_object, _list(top.get("messages"))) if "incident" in each]
    return [alert for each in messages for alert in _pagerduty_2(each)] if messages else None


def _prometheus(fields: dict[str, Any], group: dict[str, Any]) -> Alert:
    labels = _object(group.get("commonLabels")) | fields["labels"]
    annotations = _object(group.get("commonAnnotations")) | _object(fields.get("annotations"))
    # Grafana reports a rule that has no data under a name of its own.
    name = _text(labels.get("rulename")) or _text(labels.get("alertname")) or _text(annotations.get("summary"))
    alert = _from_fields(name, {key: value for key, value in labels.items() if _RUNBOOK.search(key)} | annotations)
    if parsed := _object(fields.get("parsed")):
        links, names = (tuple(map(_text, _list(parsed.get(key))[:_MAX_LINKS])) for key in ("links", "other_names"))
        alert = replace(alert, text=_text(parsed.get("text"))[:_MAX_TEXT_CHARS], links=links, other_names=names)
    identity = f"{fields.get('fingerprint') or sorted(labels.items(), key=str)} {fields.get('startsAt')}"
    return replace(alert, is_firing=fields.get("status", group.get("status")) != "resolved", identity=identity)


def _pagerduty_2(message: dict[str, Any]) -> list[Alert]:
    channel = _object(_object(next(iter(_list(message.get("log_entries"))), None)).get("channel"))
    details = channel.get("details")
    details = details if isinstance(details, dict) else {"details": details}
    return _incident(_object(message["incident"]), details, message.get("event") == "incident.trigger")


def _incident(incident: dict[str, Any], details: dict[str, Any], is_firing: bool) -> list[Alert]:
    """Its title may be another service's, and then its details hold that one's labels as lines of text."""
    if not (title := " ".join(_text(incident.get("title") or incident.get("summary")).split())):
        return []
    details = _object(_object(incident.get("body")).get("details")) | details
    lines = [
        value if "\n" in value else f"{name}: {value}" for name, given in details.items() if (value := _text(given))
    ]
    alert = _titled(state["title"] if (state := _STATE.search(title)) else title, "\n".join(lines).split("\n"))
    return [replace(alert, is_firing=is_firing, identity=_text(incident.get("id")))]


def _from_fields(name: str, fields: dict[str, Any]) -> Alert:
    values = {key.lower(): _text(value)[:_MAX_MESSAGE_CHARS] for key, value in fields.items()}
    text = "\n".join(dict.fromkeys(values[key] for key in _TEXT_FIELDS if values.get(key)))
    # GitLab's rules give a runbook as a path in their repository.
    named = [value.strip() for key, value in values.items() if _RUNBOOK.search(key) and value.strip()]
    links = [link for value in named for link in _URL.findall(value) or [value]] + _URL.findall(
        " ".join(values.values())
    )
    return Alert(name[:_MAX_NAME_CHARS].strip(), _LINK_NOTE.sub("", text)[:_MAX_TEXT_CHARS], _tidy_links(links))


def _in_message(text: str) -> Alert | None:
    opening = [line for line in text[:2000].split("\n") if line.strip()][:_OPENING_LINES]
    for line in opening:
        state, incident = _STATE.search(line[:600]), _INCIDENT.match(line) or _INCIDENT_LINK.match(line[:600])
        # In a log, a timestamp or other fields stand before the mark.
        if (
            found := state
            if state and (incident or not re.search(r"[=\"]|\d\d:\d\d:\d\d", line[: state.start()]))
            else incident
        ):
            states = " ".join(filter(None, (found.groupdict().get(name) for name in ("state", "verb"))))
            is_over = "resolved" in f"{states} {incident and incident.groupdict().get('state')}".lower()
            alert = _titled(found["title"], text.partition(line)[2].split("\n"))
            # Forums mark their titles as resolved too.
            is_sure = not is_over or incident or is_identifier(alert.name) or line.rstrip().endswith(")")
            return replace(alert, is_firing=not is_over) if alert.name and is_sure else None
    if "alertname" in text[:2000] and not text.lstrip().startswith(("{", "groups:", "route:", "global:")):
        lines = text.split("\n")
        is_labelled = any(name == "alertname" and is_identifier(value) for name, value in _fields(lines[:12]))
        if is_labelled and any(name in (*_TEXT_FIELDS, "severity") for name, _ in _fields(lines)):
            return _titled("", lines)
    return None


def _titled(title: str, lines: list[str]) -> Alert:
    """The title holds the values of the labels that group it: "DiskFull payments (prod critical)"."""
    title = _LINK_NOTE.sub("", title).strip(" *_`|")
    others = groups[1].split() if (groups := _GROUPS.search(title)) else []
    subject = _GROUPS.sub("", title).strip(" *_`")
    fields = dict(reversed(list(_fields(lines))))
    tokens = [token.strip("*_`:,") for token in subject.split()]
    # Grafana puts the rule's folder after a name that has spaces.
    without_folder = [" ".join(tokens[:-count]) for count in (1, 2) if len(tokens) - count > 2]
    likely = [token for token in [*tokens, *others] if _reads_as_name(token)]
    first = likely[0] if likely and likely[0] in (tokens[:1] or likely) else subject
    name = fields.get("rulename") or fields.get("alertname") or first
    names = [it for it in dict.fromkeys([subject, *without_folder, *likely]) if it and it != name]
    prose = [
        field["value"] if field else line
        for line in lines
        if not (field := _FIELD.match(line)) or _is_prose(field) or field["name"].lower() in _TEXT_FIELDS
    ]
    text = "\n".join(filter(None, (_LINK_NOTE.sub("", line).strip(" *_") for line in dict.fromkeys(prose))))
    links = [url for line in sorted(lines, key=lambda line: not _RUNBOOK.search(line)) for url in _URL.findall(line)]
    paths = [value for key, value in fields.items() if _RUNBOOK.search(key) and "/" in value and " " not in value]
    return Alert(name[:_MAX_NAME_CHARS], text[:_MAX_TEXT_CHARS], _tidy_links(paths + links), tuple(names[:_MAX_LINKS]))


def _reads_as_name(token: str) -> bool:
    """True for "KubeletDown" and "disk_almost_full". False for a product, such as "GitLab", and for "eu-west-prod"."""
    words = words_of(token) if is_identifier(token) and not (token.islower() and "_" not in token) else []
    return len(words) > 2 or (len(words) == 2 and all(len(word) > 3 for word in words))


def _is_prose(field: re.Match[str]) -> bool:
    """True for "Backlog is growing: 17 jobs", and false for the label "severity = critical"."""
    return field["name"].count(" ") > 1 or field["value"].count(" ") > 3


def _fields(lines: list[str]) -> Iterator[tuple[str, str]]:
    for line in lines:
        if field := _FIELD.match(line):
            yield field["name"].lower().replace(" ", ""), field["value"].strip(' *_`",\r')


def _tidy_links(links: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(link.rstrip(".,;:*_")[:2000] for link in links))[:_MAX_LINKS]


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
