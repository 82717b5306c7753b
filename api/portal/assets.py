"""Styles, scripts, the small client and the OpenSearch description. None of it holds data, so none needs a key."""

from functools import cache

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from fixbase.api.http.site import site_of
from fixbase.api.portal.pages import STATIC, page

router = APIRouter()

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@router.get("/static/{name}")
async def static_file(name: str, v: str = "") -> Response:
    if name not in _files():
        raise HTTPException(404)
    lifetime = "max-age=31536000, immutable" if v else "max-age=300"  # pages name each file with its version
    content, media_type = _files()[name]
    return Response(content, media_type=media_type, headers={"Cache-Control": lifetime})


@router.get("/widget.js")
async def widget_script() -> Response:
    return await static_file("widget.js")


@router.get("/fixbase.pyz")
def small_client() -> Response:
    from fixbase.api.client.pyz.building import build

    headers = {"Content-Disposition": 'attachment; filename="fixbase.pyz"', "Cache-Control": "max-age=300"}
    return Response(build(), media_type="application/octet-stream", headers=headers)


@router.get("/favicon.ico")
async def icon() -> Response:
    return await static_file("icon.svg")


@router.get("/opensearch.xml")
async def opensearch_description(request: Request) -> Response:
    response = page(request, "opensearch.xml", base=site_of(request).portal_url(request))
    response.headers["Content-Type"] = "application/opensearchdescription+xml"
    return response


@cache
def _files() -> dict[str, tuple[bytes, str]]:
    return {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in STATIC.iterdir() if path.suffix in _TYPES}
