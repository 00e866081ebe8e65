"""Who may do what over HTTP."""

import hmac
import re
from collections.abc import Mapping
from enum import IntEnum

from edge_mot.core.url import is_loopback
from edge_mot.daemon.deployment import Deployment


class Right(IntEnum):
    """Each includes those before it."""

    NONE = 0
    READ = 1
    """Counts, health and metrics."""
    EDIT = 2
    """Pictures, and changes to the shapes."""


def foreign_request(headers: Mapping[str, str], deployment: Deployment, is_exposed: bool) -> str | None:
    """Why a request seems to come from another website, through its visitor's browser."""
    host = headers.get("host", "")
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return "other websites may not use this API"
    if deployment.token is not None:  # No other site can send it. A proxy may rewrite the host.
        return None
    if headers.get("origin", f"http://{host}").partition("://")[2] != host:
        return "other websites may not use this API"
    # A website can point a name of its own at 127.0.0.1, and so become the same origin.
    if is_exposed or not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
        return "use 127.0.0.1 or localhost, or set a token under [http]"
    return None


def right_of(headers: Mapping[str, str], deployment: Deployment) -> Right:
    if deployment.token is None:
        return Right.EDIT
    scheme, _, given = headers.get("authorization", "").partition(" ")
    for token, right in ((deployment.token, Right.EDIT), (deployment.read_token, Right.READ)):
        if (
            token
            and scheme.lower() == "bearer"
            and hmac.compare_digest(given.strip().encode(), token.encode())
        ):
            return right
    return Right.NONE
