"""Completes the OpenAPI document with what the middleware adds: the key, and problem documents."""

from typing import Any

from fastapi import FastAPI

from fixbase.api.http.problems import MEDIA_TYPE, Problem

_PROBLEMS = {
    "4XX": "A refusal: 401 no valid key, 403 not allowed, 404 not found, 413 too large, 400 or 422 not valid, "
    "429 too many requests (with Retry-After).",
    "503": "Too busy, or not ready. Retry-After says when to try again.",
}


class DescribedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        if "security" in document:
            return document
        components = document["components"]
        document["security"] = [{"key": []}]
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        components["schemas"]["Problem"] = Problem.model_json_schema()
        for name in ("HTTPValidationError", "ValidationError"):
            components["schemas"].pop(name, None)
        content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for operations in document["paths"].values():
            for operation in operations.values():
                operation["responses"].pop("422", None)
                for status, meaning in _PROBLEMS.items():
                    operation["responses"][status] = {"description": meaning, "content": content}
        return document
