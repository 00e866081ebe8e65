"""The HTTP API and the web page."""

import base64
import hmac
import re
import sqlite3
import threading
import time
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import cv2
import numpy as np
import uvicorn
from prometheus_client import generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from edge_mot.config.shapes import ANCHORS
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.url import is_loopback
from edge_mot.daemon.listener import Listener
from edge_mot.daemon.metrics import Metrics
from edge_mot.daemon.service import Service
from edge_mot.outputs.store.schema import LARGEST_ID
from edge_mot.outputs.text import frame_record

_MOST_EVENTS = 1000
_PICTURE_SIDE = 960
_PICTURE_SECONDS = 0.09
_PAGE = {
    "/": "text/html",
    "/page.js": "text/javascript",
    "/view.js": "text/javascript",
    "/page.css": "text/css",
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class WebServer:
    """The HTTP server, on threads of its own. It only reads what the loop has left, and cannot hold it up."""

    def __init__(self, address: tuple[str, int], service: Service, metrics: Metrics) -> None:
        self._service, self._metrics = service, metrics
        self._exposed = not is_loopback(address[0])
        self._pictures: dict[str, tuple[float, bytes]] = {}
        self._encoding = threading.Lock()
        handlers = dict.fromkeys(_PAGE, self._page) | {
            "/healthz": self._health,
            "/metrics": self._scrape,
            "/api/counts": self._counts,
            "/api/events": self._events,
            "/api/cameras": self._cameras,
            "/api/frame": self._frame,
        }
        app = Starlette(routes=[Route(path, self._guarded(handler)) for path, handler in handlers.items()])
        try:
            listener = Listener(address)
        except OSError as error:
            raise EdgeMotError(
                f"http.listen: cannot listen on {address[0]}, port {address[1]} ({error.strerror}); "
                "choose another"
            ) from error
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
        self.thread = threading.Thread(target=self._server.run, args=([listener],), name="http", daemon=True)
        self.thread.start()

    def close(self) -> None:
        self._server.should_exit = True

    def _guarded(self, handler: Callable[[Request], Response]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            response = self._refusal(request) or handler(request)
            response.headers.update(_HEADERS)
            return response

        return endpoint

    def _refusal(self, request: Request) -> Response | None:
        # Not `request.url`, which some versions of Starlette let the Host header rewrite.
        path, token = request.scope["path"], self._service.deployment.token
        if path != "/" and request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return _error(403, "other websites may not use this API")
        if token is None:
            # A website can point a name of its own at 127.0.0.1, and so become the same origin.
            host = re.sub(r":\d+$", "", request.headers.get("host", "")).strip("[]")
            if self._exposed or not is_loopback(host):
                return _error(403, "use 127.0.0.1 or localhost, or set a token under [http]")
            return None
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())
        if has_token or (path != "/" and path in _PAGE):
            return None
        # The page holds no data, and asks for the token.
        response = (
            self._page(request) if path == "/" else _error(401, "send the header Authorization: Bearer TOKEN")
        )
        response.status_code, response.headers["WWW-Authenticate"] = 401, "Bearer"
        return response

    def _page(self, request: Request) -> Response:
        path = request.scope["path"]
        return Response(
            (files(__package__) / "page" / (path[1:] or "index.html")).read_bytes(), media_type=_PAGE[path]
        )

    def _health(self, request: Request) -> Response:
        health = self._service.health()
        return JSONResponse(health, 200 if health["status"] in ("ok", "degraded") else 503)

    def _scrape(self, request: Request) -> Response:
        return Response(generate_latest(self._metrics.registry), media_type="text/plain; version=0.0.4")

    def _counts(self, request: Request) -> Response:
        return JSONResponse(self._service.counts())

    def _events(self, request: Request) -> Response:
        query = request.query_params
        numbers = query.get("after", "0"), query.get("limit", str(_MOST_EVENTS))
        if not all(re.fullmatch("[0-9]{1,30}", number) for number in numbers):
            return _error(400, "after and limit must be whole numbers, 0 or more")
        after, limit = map(int, numbers)
        try:
            return JSONResponse(
                self._service.recorder.events(min(after, LARGEST_ID), min(limit, _MOST_EVENTS))
            )
        except sqlite3.Error as error:
            return _error(503, f"cannot read the events: {error}")

    def _cameras(self, request: Request) -> Response:
        config, cameras = self._service.deployment.site, list[dict[str, Any]]()
        for camera in config.camera:
            live = self._service.live_camera(camera.name)
            latencies = list(live.latencies) if live else []
            shapes = [{"kind": s.kind, "name": s.name, "points": s.points} for s in config.shapes(camera)]
            cameras.append(
                {"name": camera.name, "shapes": shapes, "crop": camera.crop, "ignore": camera.ignore}
                | {"anchor": ANCHORS[camera.anchor], "latencies": np.round(latencies, 4).tolist()}
            )
        return JSONResponse(cameras)

    def _frame(self, request: Request) -> Response:
        """A picture and its tracks. It is encoded on demand, about ten times a second at most."""
        name = request.query_params.get("camera", "")
        live = self._service.live_camera(name)
        if name not in self._service.deployment.sources:
            return _error(404, "there is no such camera")
        if live is None or (result := live.latest) is None:
            return Response(status_code=204)
        with self._encoding:
            made, body = self._pictures.get(name, (0.0, b""))
            if time.monotonic() - made > _PICTURE_SECONDS:
                width, height = result.frame.size
                scale = min(1.0, _PICTURE_SIDE / max(width, height))
                image = result.frame.bgr((max(1, round(width * scale)), max(1, round(height * scale))))
                jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()
                picture = {"size": (width, height), "jpeg": base64.b64encode(jpeg).decode()}
                body = bytes(JSONResponse(frame_record(result) | picture).body)
                self._pictures[name] = time.monotonic(), body
        return Response(body, media_type="application/json")


def _error(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
