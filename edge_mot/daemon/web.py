"""The HTTP server: the API and the page's files, behind the rules of access."""

import threading
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePath

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.machine import give_way
from edge_mot.core.url import is_loopback
from edge_mot.daemon.access import Right, foreign_request, right_of
from edge_mot.daemon.endpoint import Call, Endpoint, error
from edge_mot.daemon.listener import Listener
from edge_mot.daemon.service import Service

_LARGEST_BODY = 500_000
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data: blob:; media-src blob:; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class WebServer:
    """The server, on threads of its own."""

    def __init__(self, address: tuple[str, int], service: Service) -> None:
        self._service = service
        self._exposed = not is_loopback(address[0])
        endpoints = _page_endpoints()
        for part in service.parts:
            endpoints |= part.endpoints()
        routes = [
            Route(path, self._guarded(path, own), methods=[own.method]) for path, own in endpoints.items()
        ]
        app = Starlette(routes=routes)
        try:
            listener = Listener(address)
        except OSError as failure:
            raise EdgeMotError(
                f"http.listen: cannot listen on {address[0]}, port {address[1]} ({failure.strerror}); "
                "choose another"
            ) from failure
        config = uvicorn.Config(
            app,
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_keep_alive=67,  # No round number, or a poller would meet the moment of hanging up.
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self.thread = threading.Thread(target=self._serve, args=(listener,), name="http", daemon=True)
        self.thread.start()

    def close(self) -> None:
        self._server.should_exit = True

    def _serve(self, listener: Listener) -> None:
        give_way()  # A scrape of many cameras takes a core for long enough to make their frames late.
        self._server.run([listener])

    def _guarded(self, path: str, endpoint: Endpoint) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            right = right_of(request.headers, self._service.deployment)
            if (response := self._refusal(path, endpoint, request, right)) is None:
                call = Call(
                    request.query_params, await request.body() if endpoint.method == "POST" else b"", right
                )
                response = await run_in_threadpool(endpoint.answer, call)
            if not right and path == "/":  # The page holds no data, and asks for the token.
                response.status_code = 401
            response.headers.update(
                _HEADERS | ({"WWW-Authenticate": "Bearer"} if response.status_code == 401 else {})
            )
            return response

        return respond

    def _refusal(self, path: str, endpoint: Endpoint, request: Request, right: Right) -> Response | None:
        headers = dict(request.headers)
        if path == "/":  # Another website may link to it.
            headers.pop("sec-fetch-site", None)
        if why := foreign_request(headers, self._service.deployment, self._exposed):
            return error(403, why)
        if right < endpoint.right:
            if right:
                return error(403, "this token may read counts, health and metrics, and nothing else")
            return error(401, "send the header Authorization: Bearer TOKEN")
        if endpoint.method == "POST":
            # A browser lets another site send a form or plain text, but asks first for JSON.
            if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
                return error(415, "send Content-Type: application/json")
            if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LARGEST_BODY:
                return error(413, f"send a Content-Length of {_LARGEST_BODY} at most")
        return None


def _page_endpoints() -> dict[str, Endpoint]:
    def sender(body: bytes, media_type: str) -> Endpoint:
        return Endpoint(lambda _: Response(body, media_type=media_type), Right.NONE)

    return {
        "/" + file.name.removesuffix("index.html"): sender(file.read_bytes(), _TYPES[suffix])
        for file in (files(__package__) / "page").iterdir()
        if (suffix := PurePath(file.name).suffix) in _TYPES
    }
