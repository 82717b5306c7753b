import pytest

from tests.runbooks import alert, with_pages
from tests.serving import client_for


@pytest.fixture
def client(kb, tmp_path):
    return client_for(with_pages(kb, tmp_path / "pages"))


def test_each_firing_alert_is_answered_and_a_repeat_is_one_gap(client):
    alerts = [alert("RelayDown"), alert("SpoolerDown", status="resolved"), alert("ResolverDown"), alert("RelayDown")]
    for _ in range(2):
        answers = client.post("/v1/alerts", json={"version": "4", "alerts": alerts}).raise_for_status().json()["alerts"]
    assert [(each["name"], each["verdict"] == "match") for each in answers] == [
        ("RelayDown", True),
        ("ResolverDown", False),
        ("RelayDown", True),
    ]
    assert answers[0]["results"][0]["path"] == "mail/RelayDown.md"
    gaps = client.get("/v1/gaps").json()["items"]
    assert [(gap["signature"], gap["searches"]) for gap in gaps] == [("[FIRING] ResolverDown", 1)]


def test_pagerdutys_events(client):
    def send(kind, **data):
        return client.post("/v1/alerts", json={"event": {"event_type": kind, "data": data}}).json()["alerts"]

    assert send("incident.triggered", title="[FIRING:1] RelayDown (prod)")[0]["results"][0]["title"] == "RelayDown"
    assert send("incident.resolved", title="RelayDown") == send("pagey.ping", message="Hello") == []


def test_a_body_that_is_no_webhook_is_refused(client):
    assert "not JSON" in client.post("/v1/alerts", content="RelayDown").json()["detail"]
    refused = client.post("/v1/alerts", json={"query": "RelayDown"})
    assert refused.is_client_error and "no webhook" in refused.json()["detail"]
