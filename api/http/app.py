"""Puts the server together."""

import json

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from fixbase.ingest.pipeline import add_thread
from fixbase.ingest.threads import Thread
from fixbase.kb.exceptions import InputError, NotFoundError
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import Record


def create_app(kb: KnowledgeBase) -> FastAPI:
    app = FastAPI(title="fixbase", docs_url=None, redoc_url=None)
    app.add_exception_handler(InputError, lambda _, error: JSONResponse({"detail": str(error)}, 400))
    app.add_exception_handler(NotFoundError, lambda _, error: JSONResponse({"detail": str(error)}, 404))

    @app.get("/healthz")
    async def healthz() -> Response:
        return JSONResponse({"status": "ok"})

    @app.get("/readyz")
    async def readyz() -> Response:
        return JSONResponse({"ready": kb.ready}, 200 if kb.ready else 503)

    @app.post("/v1/search")
    async def search(request: Request) -> Response:
        asked = json.loads(await request.body())
        reply = await run_in_threadpool(kb.search, asked["query"], asked.get("limit", 5))
        return Response(reply.model_dump_json(), media_type="application/json")

    @app.get("/v1/records/{record_id:path}")
    def get_record(record_id: str) -> Record:
        return kb.get(record_id)

    @app.post("/v1/records")
    def add_record(thread: Thread) -> Record:
        return add_thread(kb, thread, source="api")

    return app
