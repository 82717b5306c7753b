"""The portal: pages rendered on the server, a little JavaScript, and the widget for other sites."""

from fixbase.api.portal import assets, browsing, curating, failures, history, oidc, searching, signing_in, sources
from fixbase.api.portal.signing_in import error_page
from fixbase.api.portal.unsaved import read_refused_form

__all__ = ["ROUTERS", "error_page", "read_refused_form"]

ROUTERS = (
    searching.router,
    browsing.router,
    curating.router,
    failures.router,
    history.router,
    sources.router,
    signing_in.router,
    oidc.router,
    assets.router,
)
