import json

import pytest

from fixbase.kb.failures.alerts import alerts_in

LINK = "https://wiki.example/runbooks/mail-late"
TEXT = "Mail has waited for an hour."
ALERT = {"labels": {"alertname": "MailLate"}, "annotations": {"summary": TEXT, "runbook_url": LINK}}
LABELS = (
    f"Labels:\n - alertname = MailLate\n - env = prod\nAnnotations:\n - summary = {TEXT}\n - runbook_url = {LINK}\n"
)


@pytest.mark.parametrize(
    "paste",
    [
        {"version": "4", "status": "firing", "alerts": [{"status": "firing", **ALERT}]},
        {
            "commonAnnotations": ALERT["annotations"],
            "alerts": [{"labels": {"alertname": "DatasourceNoData", "rulename": "MailLate"}}],
        },
        [ALERT],
        {"ruleName": "MailLate", "state": "alerting", "message": f"{TEXT} {LINK}"},
        {"event_action": "trigger", "payload": {"summary": "MailLate", "custom_details": ALERT["annotations"]}},
        {
            "messages": [
                {
                    "event": "incident.trigger",
                    "incident": {"title": "[FIRING:1] mail (prod)"},
                    "log_entries": [{"channel": {"details": {"firing": LABELS}}}],
                }
            ]
        },
        f"[FIRING:2] MailLate (prod critical)\n{TEXT}\nRunbook: {LINK}",
        f"Alertmanager APP  9:14 AM\r\n:fire: *[FIRING:1] MailLate - prod relay-2 eu-west-prod*\r\n{TEXT}\r\n{LINK}",
        f"[FIRING:1]  (MailLate prod)\n{TEXT}\n{LINK}",
        f"[FIRING:1, RESOLVED:1] Operations (prod)\n{LABELS}",
        f"[Alerting] MailLate\n{TEXT} ({LINK})",
        f"Triggered #4711: MailLate CRITICAL (1)\n{TEXT}\nRunbook = {LINK}",
        f"• *alertname:* `MailLate`\n• *summary:* {TEXT}\n• *runbook:* {LINK}",
    ],
)
def test_every_form_of_an_alert(paste):
    (alert,) = alerts_in(paste if isinstance(paste, str) else json.dumps(paste, indent=1))
    assert (alert.name, alert.text.strip(), alert.links[0], alert.is_firing) == ("MailLate", TEXT, LINK, True)
    (again,) = alerts_in(alert.as_webhook())
    assert (again.name, again.text, again.links, again.other_names) == (
        alert.name,
        alert.text,
        alert.links,
        alert.other_names,
    )


def test_a_name_with_spaces_may_be_followed_by_its_folder():
    (alert,) = alerts_in("[FIRING:1] Mail is late Operations (prod)")
    assert "Mail is late" in alert.other_names


@pytest.mark.parametrize(
    "paste",
    [
        "[RESOLVED] MailLate (prod)",
        "Resolved #4711: [FIRING:1] MailLate (prod)",
        json.dumps({"status": "firing", "alerts": [{"status": "resolved", **ALERT}]}),
        json.dumps({"event": {"event_type": "incident.acknowledged", "data": {"title": "MailLate"}}}),
    ],
)
def test_an_alert_that_is_over(paste):
    assert [(alert.name, alert.is_firing) for alert in alerts_in(paste)] == [("MailLate", False)]


@pytest.mark.parametrize(
    "paste",
    [
        "[RESOLVED] Cannot connect to the relay",
        'level=error msg="notify failed" title="[FIRING:1] MailLate" alertname=MailLate',
        "building\n" * 9 + "[FIRING:1] MailLate\nerror: the test failed",
        '{"level": "error", "labels": {"app": "mail"}, "alerts": [1]}',
        '{"alerts": [{"labels": ',
        "route:\n  match:\n    alertname: MailLate\n    severity: page",
    ],
)
def test_what_only_mentions_an_alert_is_none(paste):
    assert alerts_in(paste) == []
