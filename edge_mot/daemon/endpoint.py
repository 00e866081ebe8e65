"""What a path of the HTTP API is made of."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from starlette.responses import JSONResponse, Response

from edge_mot.core.errors import EdgeMotError
from edge_mot.daemon.access import Right
from edge_mot.daemon.editing import ConflictError


class Call(NamedTuple):
    """A request that has been let in."""

    query: Mapping[str, str]
    body: bytes
    right: Right

    def fields(self, **types: type) -> list[Any]:
        """The values of these keys in a JSON body. Any other body is an EdgeMotError."""
        try:
            given = json.loads(self.body)
            if all(type(given[key]) is kind for key, kind in types.items()):
                return [given[key] for key in types]
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        raise EdgeMotError(f"send JSON with a {' and a '.join(types)}")


class Endpoint(NamedTuple):
    """A path's handler, and what it needs. Any thread may call the handler, and it holds up no frame."""

    handler: Callable[[Call], Response]
    right: Right = Right.READ
    method: str = "GET"

    def answer(self, call: Call) -> Response:
        try:
            return self.handler(call)
        except EdgeMotError as mistake:
            return error(409 if isinstance(mistake, ConflictError) else 400, str(mistake))


def error(status: int, message: str, **more: Any) -> Response:
    return JSONResponse({"error": message} | more, status)
