"""Slack, Mattermost and Teams. Each route checks a secret of its own, and is off while that is unset."""

from fastapi import APIRouter

from fixbase.api.chat.desk import Desk, Workers
from fixbase.api.chat.mattermost import mattermost_router
from fixbase.api.chat.settings import ChatSettings
from fixbase.api.chat.slack import slack_router
from fixbase.api.chat.teams import teams_router
from fixbase.kb.knowledge_base import KnowledgeBase

__all__ = ["chat_router"]


def chat_router(kb: KnowledgeBase, portal_url: str | None) -> APIRouter:
    """Without `portal_url`, links lead to the address at which the platform reached this server."""
    settings, router = ChatSettings.load(), APIRouter(include_in_schema=False)
    searchers = Workers(4, 64)  # apart from the API's, behind whose queue a deadline could pass
    router.include_router(slack_router(Desk(kb, settings.slack_collections, portal_url, searchers), settings))
    router.include_router(mattermost_router(Desk(kb, settings.mattermost_collections, portal_url, searchers), settings))
    router.include_router(teams_router(Desk(kb, settings.teams_collections, portal_url, searchers), settings))
    return router
