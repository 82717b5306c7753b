"""POST /v1/alerts: the runbook for each firing alert of a webhook."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from fixbase.api.http.search import MAX_FILTER_VALUES
from fixbase.api.http.site import Reader, RequestContext
from fixbase.kb.exceptions import InputError, LimitError, StoreError
from fixbase.kb.failures.alerts import MAX_WEBHOOK_CHARS, Alert, alerts_in_webhook
from fixbase.kb.filters import Filters
from fixbase.kb.results import SearchReply

router = APIRouter(tags=["search"])

_MAX_ALERTS = 200
_MAX_SEARCHES = 30
_BODY = {"requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}}


class AlertAnswer(SearchReply):
    name: str


class AlertAnswers(BaseModel):
    alerts: list[AlertAnswer] = Field(description="One for each firing alert, in the order of the webhook.")
    left_out: int = Field(0, description=f"Those past the first {_MAX_ALERTS}, or past {_MAX_SEARCHES} distinct ones.")


@router.post("/v1/alerts", openapi_extra=_BODY)
async def answer_alerts(
    request: Request,
    context: Reader,
    limit: Annotated[int, Query(ge=1, le=10, description="Results for each alert.")] = 3,
    collection: Annotated[list[str] | None, Query(max_length=MAX_FILTER_VALUES)] = None,
) -> AlertAnswers:
    """Find the runbooks for a webhook of Alertmanager, Grafana or PagerDuty."""
    body = await request.body()
    filters = Filters(collections=context.caller.within(collection))
    return await context.site.executor_for(len(body)).run(lambda: _answers(context, _firing(body), limit, filters))


def _firing(body: bytes) -> list[Alert]:
    if len(body) > MAX_WEBHOOK_CHARS:
        raise LimitError("The webhook is over 4 MiB. Set max_alerts in Alertmanager's webhook_config.")
    try:
        alerts = alerts_in_webhook(orjson.loads(body.removeprefix(b"\xef\xbb\xbf")))
    except orjson.JSONDecodeError:
        raise HTTPException(400, "The body is not JSON. Send an alert's text to /v1/search.") from None
    if alerts is None:
        raise InputError("The body is no webhook of Alertmanager, Grafana or PagerDuty. Send it without a template.")
    return [alert for alert in alerts if alert.is_firing]


def _answers(context: RequestContext, alerts: list[Alert], limit: int, filters: Filters) -> AlertAnswers:
    """A group holds one alert for each host or pod, and these share a search."""
    replies: dict[tuple[str, tuple[str, ...]], SearchReply] = {}
    answers = []
    for alert in alerts[:_MAX_ALERTS]:
        kind = (alert.name, alert.links[:1])
        if kind not in replies and len(replies) < _MAX_SEARCHES:
            replies[kind] = _search(context, alert, limit, filters)
        if (reply := replies.get(kind)) and reply.alert:
            answers.append(AlertAnswer.model_construct(**vars(reply), name=reply.alert.name))
    return AlertAnswers(alerts=answers, left_out=len(alerts) - len(answers))


def _search(context: RequestContext, alert: Alert, limit: int, filters: Filters) -> SearchReply:
    """Alertmanager repeats an alert for as long as it fires, which is counted as one search a day."""
    try:
        is_new = not alert.identity or context.kb.leases.first_time(f"alert:{alert.name}:{alert.identity}")
    except StoreError:  # a full disk is just when an alert needs its answer
        is_new = True
    if is_new:
        return context.site.service.search(alert.as_webhook(), limit, filters, visible=context.caller.collections)
    return context.kb.search(alert.as_webhook(), limit, filters)
