"""Slack, Mattermost and Teams. Each route checks a secret of its own, and is off while that is unset."""

from fastapi import APIRouter

from fixbase.api.chat.mattermost import mattermost_router
from fixbase.api.chat.search import ChatSearch
from fixbase.api.chat.settings import ChatSettings
from fixbase.api.chat.slack import slack_router
from fixbase.api.chat.teams import teams_router
from fixbase.api.http.limits import BoundedExecutor
from fixbase.api.http.site import Site

__all__ = ["chat_router"]


def chat_router(site: Site) -> APIRouter:
    """Without a public URL, links lead to the address at which the platform reached this server."""
    settings, router = ChatSettings.load(), APIRouter(include_in_schema=False)
    searchers = BoundedExecutor(4, 64)  # a chat's deadline could pass in the API's queue

    def search(chat: str, collections: list[str]) -> ChatSearch:
        return ChatSearch(site.service.through(chat), collections, site.settings.public_url, searchers)

    router.include_router(slack_router(search("slack", settings.slack_collections), settings))
    router.include_router(mattermost_router(search("mattermost", settings.mattermost_collections), settings))
    router.include_router(teams_router(search("teams", settings.teams_collections), settings))
    return router
