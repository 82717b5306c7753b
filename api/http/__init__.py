"""The HTTP server: the /v1 API, access control and limits."""
