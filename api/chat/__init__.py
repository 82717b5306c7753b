"""Slack, Mattermost and Teams. Each route checks a secret of its own, and is off while that is unset."""

from fastapi import APIRouter

from fixbase.api.chat.desk import Desk, Workers
from fixbase.api.chat.mattermost import mattermost_router
from fixbase.api.chat.settings import ChatSettings
from fixbase.api.chat.slack import slack_router
from fixbase.api.chat.teams import teams_router
from fixbase.api.http.site import Site

__all__ = ["chat_router"]


def chat_router(site: Site) -> APIRouter:
    """Without a public URL, links lead to the address at which the platform reached this server."""
    settings, router = ChatSettings.load(), APIRouter(include_in_schema=False)
    searchers = Workers(4, 64)  # apart from the API's, behind whose queue a deadline could pass

    def desk(collections: list[str]) -> Desk:
        return Desk(site.kb, collections, site.settings.public_url, searchers, site.metrics.count_search)

    router.include_router(slack_router(desk(settings.slack_collections), settings))
    router.include_router(mattermost_router(desk(settings.mattermost_collections), settings))
    router.include_router(teams_router(desk(settings.teams_collections), settings))
    return router
